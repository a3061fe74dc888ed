package golang

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/lang/build"
	"github.com/sandpit/sandpit/internal/progress"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// What an entry of compiled Go packages holds. One of modules has only the first.
const (
	goCacheFolder = "cache"
	goIndexFile   = "index.json"
	goImportFile  = "importcfg"
)

// testMain is imported by the main package that the go command writes for tests.
const testMain = "testing/internal/testdeps"

// A goLibrary is the part of the standard library that programs have imported
// so far: compiling all of it would keep the first call waiting for a minute.
// It grows in numbered versions, each with hard links to the files of the last.
type goLibrary struct {
	ToolDir string
	// Standard lists, in order, testMain and the packages that a program may import.
	Standard []string
	// Archives maps each compiled package to its file in the build cache, if it has one.
	Archives map[string]string

	entry   *cache.Entry
	version int
}

func commonImports() []string {
	return strings.Fields(`bufio bytes cmp container/heap container/list context crypto/sha256 encoding/json errors
		fmt io log maps math math/big math/bits math/rand net/http os regexp slices sort strconv strings sync time`)
}

func (l *goLibrary) release() {
	if l != nil {
		l.entry.Release()
	}
}

func (l *goLibrary) isStandard(path string) bool {
	_, found := slices.BinarySearch(l.Standard, path)
	return found
}

// missing returns the standard packages among imports that are not compiled yet.
func (l *goLibrary) missing(imports []string) []string {
	return slices.Compact(slices.DeleteFunc(slices.Sorted(slices.Values(imports)), func(path string) bool {
		_, compiled := l.Archives[path]
		return compiled || !l.isStandard(path)
	}))
}

// standardLibrary holds an version that has the standard packages among imports.
// With an error it returns the newest version, or nil.
func standardLibrary(ctx context.Context, b *build.Builder, rt *toolchain.Runtime, imports []string) (*goLibrary, error) {
	// The import file names archives by their full paths.
	series := "go-" + cache.Key(build.ToolchainKey(rt), rt.Backend.Path(b.Store.Path(cache.Tools, "")))[:32] + "-"
	var library *goLibrary
	versions := b.Store.Keys(cache.Tools, series)
	for _, key := range slices.Backward(versions) {
		if entry, ok := b.Store.Get(cache.Tools, key); ok {
			library, _ = readLibrary(entry)
			break
		}
	}
	// Whoever comes first fills the next version, with its own imports. Others then need one more.
	for library == nil || len(library.missing(imports)) > 0 {
		last, next := library, 1
		if last != nil {
			next = last.version + 1
		}
		key := fmt.Sprintf("%s%04d", series, next)
		entry, err := b.Share(ctx, rt, key, func(ctx context.Context, dir string) error {
			return extendLibrary(ctx, b, rt, last, imports, dir, rt.Backend.Path(b.Store.Path(cache.Tools, key)))
		})
		if err != nil {
			return last, err
		}
		if library, err = readLibrary(entry); err != nil {
			_, _ = b.Store.Remove(cache.Tools, key)
			return last, err
		}
		last.release()
		for _, older := range b.Store.Keys(cache.Tools, series) {
			if older < key {
				_, _ = b.Store.Remove(cache.Tools, older) // one in use goes with the next version
			}
		}
	}
	return library, nil
}

// readLibrary takes over the hold on entry.
func readLibrary(entry *cache.Entry) (*goLibrary, error) {
	library := &goLibrary{entry: entry}
	data, err := os.ReadFile(filepath.Join(entry.Dir, goIndexFile))
	if err == nil {
		_, err = fmt.Sscanf(entry.Dir[strings.LastIndexByte(entry.Dir, '-')+1:], "%d", &library.version)
	}
	if err = errors.Join(err, json.Unmarshal(data, library)); err != nil {
		entry.Release()
		return nil, err
	}
	return library, nil
}

// extendLibrary writes the version after last, which may be nil, into dir.
// Of a caller's imports, only names that the go command itself listed reach the sandbox.
func extendLibrary(
	ctx context.Context, b *build.Builder, rt *toolchain.Runtime, last *goLibrary, imports []string, dir, final string,
) error {
	next := goLibrary{Archives: map[string]string{}}
	var seeds []string
	if last != nil {
		next = goLibrary{ToolDir: last.ToolDir, Standard: last.Standard, Archives: maps.Clone(last.Archives)}
		seeds = []string{last.entry.Dir}
	}
	s, err := b.StartStep(ctx, rt, seeds...)
	if err != nil {
		return err
	}
	defer s.Close()
	if last == nil {
		if err := next.describeToolchain(ctx, s, rt); err != nil {
			return err
		}
	}
	wanted := next.missing(append([]string{"runtime"}, imports...))
	progress.Report(ctx, "Compiling Go's %s, once", strings.Join(wanted, ", "))
	archives, err := compilePackages(ctx, s, rt, seeds, nil, wanted, dir)
	if err != nil {
		return err
	}
	for _, path := range wanted {
		next.Archives[path] = ""
	}
	maps.Copy(next.Archives, archives)
	if last != nil {
		if err := linkTree(filepath.Join(last.entry.Dir, goCacheFolder), filepath.Join(dir, goCacheFolder)); err != nil {
			return err
		}
	}

	var config bytes.Buffer
	for path, archive := range next.Archives {
		if archive != "" {
			fmt.Fprintf(&config, "packagefile %s=%s/%s/%s\n", path, final, goCacheFolder, archive)
		}
	}
	index, err := json.Marshal(next)
	return errors.Join(err,
		os.WriteFile(filepath.Join(dir, goIndexFile), index, 0o644),
		os.WriteFile(filepath.Join(dir, goImportFile), config.Bytes(), 0o644))
}

// describeToolchain asks the go command where its tools are and what it calls standard.
func (l *goLibrary) describeToolchain(ctx context.Context, s *build.Step, rt *toolchain.Runtime) error {
	toolDir, err := askGo(ctx, s, rt, nil, "env", "GOTOOLDIR")
	if err != nil {
		return err
	}
	standard, err := askGo(ctx, s, rt, nil, "list", "-e", "-find", "std")
	l.ToolDir = strings.TrimSpace(toolDir)
	l.Standard = slices.DeleteFunc(strings.Fields(standard), func(path string) bool {
		return strings.Contains("/"+path+"/", "/internal/") && path != testMain || strings.HasPrefix(path, "vendor/")
	})
	slices.Sort(l.Standard)
	return err
}

// linkTree gives each file of a published entry a second name, unless that name is taken.
func linkTree(from, to string) error {
	return fs.WalkDir(os.DirFS(from), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return os.MkdirAll(filepath.Join(to, path), 0o755)
		}
		if err := os.Link(filepath.Join(from, path), filepath.Join(to, path)); !errors.Is(err, fs.ErrExist) {
			return err
		}
		return nil
	})
}
