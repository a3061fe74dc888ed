package toolchain

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"
)

// versionTimeout allows for a compiler on a JVM, on a loaded machine.
const versionTimeout = time.Minute

// version returns what the toolchain says its version is, or "" if it will not
// say. The question outlives ctx, so that a later call has the answer.
func (f *Finder) version(ctx context.Context, tc *Toolchain) (string, error) {
	name, version := tc.Language.ID+"-version", ""
	if len(tc.Language.Version) == 0 || f.loadSaved(name, tc.Fingerprint, &version) {
		return version, nil
	}
	answer := f.versions.DoChan(tc.Fingerprint, func() (any, error) {
		version, err := f.queries.ask(tc, f.cacheDir)
		if version != "" {
			f.save(name, tc.Fingerprint, version)
		}
		return version, err
	})
	select {
	case result := <-answer:
		return result.Val.(string), result.Err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// versionQueries bounds how many tools are asked at once. A question outlives the call that began it, but not close.
type versionQueries struct {
	turns *semaphore.Weighted
	life  context.Context
	end   context.CancelFunc
}

var mostQueries = int64(runtime.NumCPU() + 2)

func newVersionQueries() *versionQueries {
	life, end := context.WithCancel(context.Background())
	return &versionQueries{semaphore.NewWeighted(mostQueries), life, end}
}

func (q *versionQueries) ask(tc *Toolchain, cacheDir string) (string, error) {
	if err := q.turns.Acquire(q.life, 1); err != nil {
		return "", err
	}
	defer q.turns.Release(1)
	return askVersion(q.life, tc, cacheDir), q.life.Err()
}

func (q *versionQueries) close() {
	q.end()
	_ = q.turns.Acquire(context.Background(), mostQueries) // That context never ends.
	q.turns.Release(mostQueries)
}

// askVersion runs the tool in an empty folder that is also its home: tools
// load settings, and even code, from both. It lies in the cache where it can,
// since a mount may let programs write the system's temporary folder.
func askVersion(ctx context.Context, tc *Toolchain, cacheDir string) string {
	empty, err := os.MkdirTemp(cacheDir, "sandpit-version-")
	if err != nil {
		empty, err = os.MkdirTemp("", "sandpit-version-")
	}
	if err != nil {
		return ""
	}
	defer os.RemoveAll(empty)
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()

	args := expandAll(tc.Language.Version, tc.values())
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir = empty
	cmd.Env = append([]string{"HOME=" + empty, "TMPDIR=" + empty, "LANG=C.UTF-8"}, tc.Env...)
	// In a new home, go would start its telemetry process, which outlives it and writes there.
	cmd.Env = append(cmd.Env, "GO_TELEMETRY_CHILD=2")
	cmd.Stdin = strings.NewReader(tc.Language.VersionInput)
	cmd.WaitDelay = time.Second
	output, err := cmd.CombinedOutput()
	if err != nil {
		return ""
	}
	return regexp.MustCompile(`\d+(\.\d+)+`).FindString(string(output))
}
