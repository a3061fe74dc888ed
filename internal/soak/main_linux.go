// Soak puts a server under a long mixed load, and fails if a reply is wrong or anything leaks.
//
//	go run ./internal/soak [-runs N] [-isolation TIER]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandpit/sandpit/internal/livetest"
	"github.com/sandpit/sandpit/internal/safefs"
)

var (
	runs      = flag.Int("runs", 50_000, "how many runs to make")
	clients   = flag.Int("clients", 64, "how many clients make them at once")
	isolation = flag.String("isolation", "auto", "the native tier to use")
	binary    = flag.String("binary", "", "the sandpit to soak (default: built from this checkout)")
	within    = flag.Duration("within", time.Second, "how long a well-behaved call may take beside four that misbehave")
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := soak(ctx)
	stop()
	if err != nil {
		fmt.Fprintf(os.Stderr, "\nThe soak failed:\n%v\n", err)
		os.Exit(1)
	}
	fmt.Println("\nThe soak passed.")
}

func soak(ctx context.Context) (err error) {
	if *runs < 100 || *clients < 1 {
		return errors.New("give at least 100 runs and one client")
	}
	// A process that escapes the server becomes this one's child, and so is still counted.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return err
	}
	site, err := livetest.NewSite()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, safefs.RemoveAll(string(site))) }()
	server, err := start(site)
	if err != nil {
		return err
	}
	err = measure(ctx, site, server)
	err = errors.Join(err, server.Stop(syscall.SIGTERM))
	return errors.Join(err, nothingLeft(site, server))
}

func start(site livetest.Site) (*livetest.Server, error) {
	path := *binary
	if path == "" {
		path = site.Path("sandpit")
		build := exec.Command("go", "build", "-o", path, "github.com/sandpit/sandpit/cmd/sandpit")
		build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
		if err := build.Run(); err != nil {
			return nil, fmt.Errorf("building sandpit: %w", err)
		}
	}
	// The limits are low, so that passing them is cheap and harmless.
	return livetest.Serve(site.Command(path, "serve", "--isolation", *isolation, "--languages", "python,bash,c,javascript",
		"--memory", "256MiB", "--processes", "32", "--disk", "16MiB", "--max-sessions", strconv.Itoa(*clients)), os.Stderr)
}

func measure(ctx context.Context, site livetest.Site, server *livetest.Server) error {
	// A call that came while the server made its first sandboxes would enlarge their pool.
	if _, err := steadyCensus(ctx, site, server); err != nil {
		return err
	}
	if err := warmUp(ctx, server); err != nil {
		return err
	}
	before, err := steadyCensus(ctx, site, server)
	if err != nil {
		return err
	}
	memory, wrong := load(ctx, server)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.Join(wrong, flat(memory), besideMisbehaviour(ctx, server), returnsTo(ctx, before, site, server))
}
