package packages

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/packages/gateway"
)

// downloadFile is the one file in a download's entry of the cache.
const downloadFile = "file"

// serveFile answers from the cache. A program gets no byte of a download until all of it has been checked.
func (v *Visit) serveFile(w http.ResponseWriter, r *http.Request, x *index, request gateway.Request) error {
	entry, err := v.download(x, request)
	if err != nil {
		return err
	}
	defer entry.Release()
	file, err := os.Open(filepath.Join(entry.Dir, downloadFile))
	if err != nil {
		return err
	}
	defer file.Close()
	x.allowed.served(request)
	v.record(x, request, file.Name())
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(w, r, "", time.Time{}, file)
	return nil
}

// download holds a file's entry. The key covers the age rules, and what they have once let in they always will.
func (v *Visit) download(x *index, request gateway.Request) (*cache.Entry, error) {
	var file gateway.File
	locate := func() (err error) {
		if file.URL == nil {
			file, err = x.Locate(v.ctx, request)
		}
		return err
	}
	if request.Replaceable {
		if err := v.ask(question{x, request}, locate); err != nil {
			return nil, err
		}
	}
	m, name := v.g.m, x.ecosystem.Name()
	key := name + "-" + cache.Key(x.settingsKey, request.Package, request.Version, request.File, file.Digest)[:40]
	entry, ok := m.store.Get(cache.Downloads, key)
	if ok {
		return entry, nil
	}
	err := v.ask(question{x, request}, func() (err error) {
		if err := locate(); err != nil {
			return err
		}
		fill := func(_ context.Context, dir string) error {
			return x.save(v.ctx, file, filepath.Join(dir, downloadFile), m.store.Size())
		}
		entry, _, err = m.fillShared(v.ctx, cache.Downloads, x.ecosystem.Language(), key, fill)
		return err
	})
	return entry, err
}

func (x *index) save(ctx context.Context, file gateway.File, path string, limit int64) error {
	out, err := os.Create(path)
	if err != nil {
		return err
	}
	if err := errors.Join(x.client.Copy(ctx, out, file, limit), out.Close()); err != nil || file.Check == nil {
		return err
	}
	return file.Check(path)
}
