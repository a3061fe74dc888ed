package toolchain

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"
)

// Finder finds toolchains on this host. It locates them by reading files
// alone, and runs a tool only to ask for its version.
type Finder struct {
	cacheDir, dataDir string
	// writable are the folders that programs can write to.
	writable *atomic.Pointer[[]string]
	// public passes over toolchains that other users cannot reach.
	public bool

	known    sync.Map // from *Language to *finding
	versions singleflight.Group
	queries  *versionQueries
	other    func() *Finder

	pythons    sync.Map // from a PythonID to *Python
	pythonTurn *semaphore.Weighted

	made       sync.Map // from a Fingerprint to []sandbox.File
	recipeTurn *semaphore.Weighted
}

// A finding is what a search for one language gave. It holds while its stamps do.
type finding struct {
	Location location
	Version  string
	Stamps   stamps

	toolchain *Toolchain
	checks    *rate.Limiter
	// writable is the Finder's when the search began.
	writable *[]string
}

// Each call checks a finding's stamps, of which a shell has hundreds. In a stream of calls
// that would be a tenth of their cost, so past checkBurst they share one check for each checkInterval.
const (
	checkInterval = 20 * time.Millisecond
	checkBurst    = 32
)

func (f *finding) holds() bool { return !f.checks.Allow() || f.Stamps.unchanged() }

// MissingError says that a language's toolchain is not on this host.
type MissingError struct {
	Language *Language
	// Hint says how to get it.
	Hint string
}

func (e *MissingError) Error() string {
	return fmt.Sprintf("%s is not installed; %s", e.Language.ID, e.Hint)
}

// NewFinder returns a Finder that remembers in cacheDir what it found, and
// knows the toolchains that Install has put in dataDir. It takes nothing from
// the folders that programs can write to: a tool planted there would be run
// outside the sandbox, for its version.
func NewFinder(cacheDir, dataDir string, writable ...string) *Finder {
	f := &Finder{
		cacheDir: cacheDir, dataDir: dataDir, writable: new(atomic.Pointer[[]string]),
		queries: newVersionQueries(), pythonTurn: semaphore.NewWeighted(1), recipeTurn: semaphore.NewWeighted(1),
	}
	f.writable.Store(&writable)
	f.other = sync.OnceValue(func() *Finder {
		public := &Finder{cacheDir: cacheDir, dataDir: dataDir, writable: f.writable, queries: f.queries, public: true}
		public.other, public.pythonTurn, public.recipeTurn = f.other, f.pythonTurn, f.recipeTurn
		return public
	})
	return f
}

// SetWritable replaces the folders that programs can write to.
func (f *Finder) SetWritable(dirs []string) {
	if !slices.Equal(dirs, f.Writable()) {
		f.writable.Store(&dirs)
	}
}

// Writable lists the folders that programs can write to.
func (f *Finder) Writable() []string { return *f.writable.Load() }

// Close ends the tools that are being asked for their versions, and waits for them.
func (f *Finder) Close() { f.queries.close() }

// Public returns a Finder for a tier whose programs run as another user and
// see the host's own paths. It passes over a toolchain in a private folder.
func (f *Finder) Public() *Finder { return f.other() }

// Find returns a language's toolchain, or a *MissingError. The same pointer
// comes back until something changes on disk.
func (f *Finder) Find(ctx context.Context, l *Language) (*Toolchain, error) {
	writable := f.writable.Load()
	if known, ok := f.known.Load(l); ok && known.(*finding).writable == writable && known.(*finding).holds() {
		return known.(*finding).toolchain, nil
	}
	f.known.Delete(l)
	found, key := new(finding), f.searchKey(l)
	if !f.loadSaved(l.ID, key, found) || !found.Stamps.unchanged() {
		var err error
		if found, err = f.findAfresh(ctx, l); err != nil {
			return nil, err
		}
		if !found.Stamps.settled() {
			return f.toolchain(l, found), nil
		}
		f.save(l.ID, key, found)
	}
	found.toolchain, found.checks = f.toolchain(l, found), rate.NewLimiter(rate.Every(checkInterval), checkBurst)
	found.writable = writable
	f.known.Store(l, found)
	return found.toolchain, nil
}

// Present returns the ids of the languages that Find would succeed for. It runs nothing.
func (f *Finder) Present(languages []*Language) map[string]bool {
	s, present := f.newSearch(), map[string]bool{}
	for _, l := range languages {
		_, present[l.ID] = s.locate(l)
	}
	return present
}

func (f *Finder) findAfresh(ctx context.Context, l *Language) (*finding, error) {
	s := f.newSearch()
	at, ok := s.locate(l)
	if !ok {
		return nil, f.missing(l, s)
	}
	found := &finding{Location: at}
	var err error
	if found.Version, err = f.version(ctx, f.toolchain(l, found)); err != nil {
		return nil, err
	}
	if l.AllToolchains {
		found.Location = s.withAllToolchains(l, at)
	}
	found.Location.Interpreters = s.interpreters(l, found.Location)
	found.Stamps = s.stamps
	return found, nil
}

// Fetched returns the toolchain whose main tool is the file at path.
func (f *Finder) Fetched(l *Language, path string) (*Toolchain, error) {
	s := f.newSearch()
	real, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, fmt.Errorf("the fetched %s: %w", l.ID, err)
	}
	at := location{
		Tools: map[string]string{}, Root: rootOf(real), Dirs: []string{real},
		Path: searchPath([]string{filepath.Dir(real)}, nil),
	}
	at.Identity = s.stamp(real).String()
	for _, key := range toolKeys(l.Tools[0]) {
		at.Tools[key] = real
	}
	at.Interpreters = s.interpreters(l, at)
	tc := f.toolchain(l, &finding{Location: at})
	tc.own = append(tc.own, real)
	tc.Version, err = f.version(context.Background(), tc)
	return tc, err
}

func (f *Finder) toolchain(l *Language, found *finding) *Toolchain {
	at := found.Location
	tc := &Toolchain{
		Language: l, Tools: at.Tools, Root: at.Root, Dirs: at.Dirs, Version: found.Version,
		Fingerprint: hash(l.ID, l.definition, at.Identity), Interpreters: at.Interpreters,
		bin: at.Bin, own: []string{at.Installed},
	}
	tc.Env = slices.Concat([]string{"PATH=" + at.Path}, at.Env, tc.settings())
	return tc
}

// searchKey covers all that a search depends on, apart from files.
func (f *Finder) searchKey(l *Language) string {
	parts := []string{l.definition, f.dataDir, fmt.Sprint(f.public, f.Writable(), runtime.NumCPU())}
	if l.AllToolchains {
		parts = append(parts, builtIn, l.table.extra)
	}
	for name := range strings.FieldsSeq(SearchVariables) {
		parts = append(parts, os.Getenv(name))
	}
	return hash(parts...)
}

// DefaultDataDir is where Install puts toolchains. Root's is outside its home,
// which the user that programs run as cannot enter.
func DefaultDataDir() string {
	home, _ := os.UserHomeDir()
	switch {
	case runtime.GOOS == "windows":
		return filepath.Join(os.Getenv("LocalAppData"), "sandpit-data")
	case filepath.IsAbs(os.Getenv("XDG_DATA_HOME")):
		return filepath.Join(os.Getenv("XDG_DATA_HOME"), "sandpit")
	case os.Geteuid() == 0 || home == "":
		return "/var/lib/sandpit"
	}
	return filepath.Join(home, ".local", "share", "sandpit")
}
