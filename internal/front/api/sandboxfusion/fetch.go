package sandboxfusion

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/engine/output"
	"github.com/sandpit/sandpit/internal/safefs"
)

// maxFetchedBytes bounds one reply's files, which are held in memory.
const maxFetchedBytes = 32 << 20

func checkFetched(names []string) error {
	if len(names) > engine.MaxFiles {
		return engine.TooMany("fetch_files", engine.MaxFiles)
	}
	for _, name := range names {
		if safefs.CheckPath(strings.TrimPrefix(path.Clean(name), "/tmp/")) != nil {
			return fmt.Errorf("fetch_files: %.200q is not a file's path in the working folder or in /tmp", name)
		}
	}
	return nil
}

// A fetcher collects a request's fetch_files.
type fetcher struct {
	names []string
	// found holds base64, by the names as they were asked for.
	found    map[string]string
	tooLarge bool
	// unread is the first error for something that is there but is no readable file, such as a link.
	unread error
}

// newFetcher starts from the request's own files, which are all that there is if the program does not compile.
func newFetcher(q *request) *fetcher {
	f := &fetcher{names: q.FetchFiles, found: map[string]string{}}
	for _, name := range f.names {
		if content := q.Files[name]; content != nil {
			f.found[name] = *content
		}
	}
	return f
}

func (f *fetcher) fetch(read output.Source) {
	clear(f.found)
	room := int64(maxFetchedBytes)
	for _, name := range f.names {
		if _, done := f.found[name]; done {
			continue
		}
		var content bytes.Buffer
		switch err := read(path.Clean(name), room, &content); {
		case err == nil:
			f.found[name] = base64.StdEncoding.EncodeToString(content.Bytes())
			room -= int64(content.Len())
		case errors.Is(err, safefs.ErrTooLarge):
			f.tooLarge = true
			return
		case !errors.Is(err, fs.ErrNotExist) && f.unread == nil:
			f.unread = fmt.Errorf("%q was not fetched: %w", name, err)
		}
	}
}
