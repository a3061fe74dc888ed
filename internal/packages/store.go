package packages

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/packages/filecache"
	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// The files in a resolution's entry of the cache, and the one at the top of an environment's.
const (
	resolutionFile = "resolution.json"
	lockFile       = "lock"
	contentsFile   = "sandpit.json"
)

// A resolution is the cached answer to a query.
type resolution struct {
	// Environment is the key of the installed folder. It is empty when no spec was left.
	Environment string
	Specs       []Spec
	// Skipped are the imports that the indexes lacked at Time, or that were too young then.
	Skipped []string `json:",omitempty"`
	Time    time.Time
	// Young gives the first publication of the packages that were too young for an import, skipped or not.
	Young map[string]time.Time `json:",omitempty"`
	// Dropped says why optional needs were left out.
	Dropped []string `json:",omitempty"`
}

// Contents describe an installed folder. An ecosystem fills in Packages, and those others that it has a use for.
type Contents struct {
	// Packages maps the ID of every package in it to its version.
	Packages map[string]string
	// Home lists the files of the folder "home", which go in a sandbox's home folder.
	Home []string `json:",omitempty"`
	// Libraries maps the names that a compiler links by to their files.
	Libraries map[string]string `json:",omitempty"`
	// Jars are the files that go on a class path, in order.
	Jars []string `json:",omitempty"`
	// Modules are the names that it can be imported by, where those are not the packages'.
	Modules []string `json:",omitempty"`
	// Unbuilt says, by package, what became of an install script that did not succeed, such as "failed: REASON".
	Unbuilt map[string]string `json:",omitempty"`
}

func (m *Manager) cachedResolution(area cache.Area, key string) (r resolution, ok bool) {
	entry, ok := m.store.Get(area, key)
	if !ok {
		return r, false
	}
	defer entry.Release()
	r, err := m.readResolution(entry.Dir)
	return r, err == nil
}

func (m *Manager) readResolution(dir string) (resolution, error) {
	return readParsed(&m.resolutions, filepath.Join(dir, resolutionFile), func(data []byte, r *resolution) (err error) {
		stored := struct {
			resolution
			Specs json.RawMessage
		}{Specs: []byte("null")}
		if err := json.Unmarshal(data, &stored); err != nil {
			return err
		}
		*r = stored.resolution
		r.Specs, err = m.decodeSpecs(stored.Specs)
		return err
	})
}

func (m *Manager) readContents(dir string) (Contents, bool) {
	c, err := readParsed(&m.contents, filepath.Join(dir, contentsFile), func(data []byte, c *Contents) error {
		return json.Unmarshal(data, c)
	})
	return c, err == nil
}

// readParsed spares a cached call the parsing of a file. The file is checked
// each time, since an entry may be removed and made anew under its key.
func readParsed[T any](parsed *filecache.Cache[T], file string, decode func([]byte, *T) error) (T, error) {
	return parsed.Get(file, func(inputs *filecache.Inputs) (value T, err error) {
		_, _ = inputs.Stat(file) // Reading gives the same error.
		data, err := os.ReadFile(file)
		if err == nil {
			err = decode(data, &value)
		}
		return value, err
	})
}

// hold keeps a resolution's environment from being evicted. It is nil if that is gone.
func (m *Manager) hold(q Query, r resolution) *Part {
	p := &Part{ecosystem: q.ecosystem, target: q.target, resolution: r}
	if r.Environment == "" {
		return p
	}
	var ok bool
	if p.entry, ok = m.store.Get(m.options.Area, r.Environment); ok {
		p.Contents, ok = m.readContents(p.entry.Dir)
	}
	if !ok {
		p.entry.Release()
		return nil
	}
	return p
}

// Save writes into a folder that a sandbox has written too.
func Save(dir, name string, data []byte) error {
	_, err := safefs.Save(dir, name, bytes.NewReader(data), int64(len(data)), false)
	return err
}

// ReadFiles reads files of an installed folder.
func ReadFiles(dir string, names ...string) (files []sandbox.File, err error) {
	for _, name := range names {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		files = append(files, sandbox.File{Path: name, Data: data})
	}
	return files, nil
}

// Encode gives the JSON of a value that always has one.
func Encode(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}
