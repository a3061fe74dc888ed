// Soak puts a server under a long mixed load, and fails if a reply is wrong or anything leaks.
//
//	go run ./internal/testing/soak [-runs N] [-isolation TIER]
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/testing/livetest"
)

var (
	runs      = flag.Int("runs", 200_000, "how many runs to make")
	clients   = flag.Int("clients", 64, "how many clients make them at once")
	isolation = flag.String("isolation", "auto", "the native tier to use")
	binary    = flag.String("binary", "", "the sandpit to soak (default: built from this checkout)")
)

// hangTimeout ends a wait for something that will never happen. It is far longer than a busy machine needs.
const hangTimeout = 3 * time.Minute

// eventually says whether the condition came to hold.
func eventually(ctx context.Context, holds func() bool) bool {
	for deadline := time.Now().Add(hangTimeout); !holds(); time.Sleep(20 * time.Millisecond) {
		if ctx.Err() != nil || time.Now().After(deadline) {
			return false
		}
	}
	return true
}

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
	if *runs < 1000 || *clients < 1 {
		return errors.New("give at least 1000 runs and one client")
	}
	// A process that escapes the server becomes this one's child, and so is still counted.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return err
	}
	// No real cache is in /tmp, where each sandbox would have to mount it anew.
	if err := os.Setenv("TMPDIR", cmp.Or(os.Getenv("TMPDIR"), "/var/tmp")); err != nil {
		return err
	}
	dir, err := livetest.NewServerDir()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, safefs.RemoveAll(string(dir))) }()
	service := startService()
	defer service.Close()
	server, err := start(ctx, dir, service.URL)
	if err != nil {
		return err
	}
	err = measure(ctx, dir, server.As(ann.token))
	err = errors.Join(err, server.Stop(syscall.SIGTERM))
	return errors.Join(err, checkNothingLeft(dir, server), checkAuditLog(dir, surelyHeard()))
}

func start(ctx context.Context, dir livetest.ServerDir, serviceURL string) (*livetest.Server, error) {
	path := *binary
	if path == "" {
		path = dir.Path("sandpit")
		if err := livetest.Build(ctx, path); err != nil {
			return nil, fmt.Errorf("building sandpit: %w", err)
		}
	}
	flags, err := callerFlags(dir, serviceURL)
	if err != nil {
		return nil, err
	}
	// The limits are low, so that passing them is cheap and harmless.
	flags = append(flags, "--isolation", *isolation, "--languages", "python,bash,c,javascript",
		"--memory", "256MiB", "--processes", "32", "--disk", "16MiB", "--max-sessions", strconv.Itoa(*clients))
	return livetest.Serve(dir.Command(path, append([]string{"serve"}, flags...)...), os.Stderr)
}

func measure(ctx context.Context, dir livetest.ServerDir, server *livetest.Server) error {
	// A call that came while the server made its first sandboxes would enlarge their pool.
	if _, err := steadyCounts(ctx, dir, server); err != nil {
		return err
	}
	if err := warmUp(ctx, server); err != nil {
		return err
	}
	before, err := steadyCounts(ctx, dir, server)
	if err != nil {
		return err
	}
	memory, censuses, wrong := load(ctx, server)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.Join(wrong, checkMemoryIsFlat(memory), checkLongLivedAreFlat(censuses), checkUploadsAreGone(ctx, server),
		besideLimitBreakers(ctx, server), besideEndlessPrograms(ctx, server), awaitCounts(ctx, before, dir, server))
}
