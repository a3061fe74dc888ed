package conda

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/gateway"
	"github.com/sandpit/sandpit/internal/progress"
)

// maxRepodata bounds a listing, before and after it is unpacked.
const maxRepodata = 4 << 30

// subdirs are the channel's folders that have packages for this machine.
func subdirs() []string {
	platform := map[string]string{"amd64": "64", "arm64": "aarch64"}[runtime.GOARCH]
	return []string{"linux-" + cmp.Or(platform, runtime.GOARCH), "noarch"}
}

// A record is one package file, with the fields of repodata.json that choosing it needs.
type record struct {
	File          string   `json:"fn"`
	Subdir        string   `json:"subdir"`
	Name          string   `json:"name"`
	Version       string   `json:"version"`
	Build         string   `json:"build"`
	BuildNumber   int      `json:"build_number"`
	SHA256        string   `json:"sha256"`
	Timestamp     float64  `json:"timestamp,omitempty"`
	Depends       []string `json:"depends,omitempty"`
	Constrains    []string `json:"constrains,omitempty"`
	TrackFeatures any      `json:"track_features,omitempty"`
	Noarch        any      `json:"noarch,omitempty"`
}

// published is zero for a record with no date. Old ones count in seconds, and the rest in milliseconds.
func (r record) published() time.Time {
	const year9999 = 253402300799
	switch {
	case r.Timestamp <= 0:
		return time.Time{}
	case r.Timestamp <= year9999:
		return time.Unix(int64(r.Timestamp), 0)
	}
	return time.UnixMilli(int64(r.Timestamp))
}

// A channel is a gateway.Server for the host's own use. It serves no installer, and leaves it to Lock to find what exists.
type channel struct {
	*gateway.Client
	*settings
}

func (channel) Serve(http.ResponseWriter, *http.Request) error { return gateway.ErrNotFound }
func (channel) Has(context.Context, string) error              { return nil }

func (channel) Published(context.Context, string, time.Time) (time.Time, error) {
	return time.Time{}, nil
}

func (Ecosystem) Routes(q packages.Query, _ packages.Options) ([]gateway.Route, error) {
	if packages.System(q.Backend) != "linux" {
		return nil, packages.Failure("conda packages need a Linux sandbox; use --isolation container")
	}
	s := settingsOf(q)
	open := func(c *gateway.Client) gateway.Server { return channel{c, s} }
	return []gateway.Route{{Kind: Kind.Name, Host: Kind.Name + gateway.Domain, Settings: &s.Settings, New: open}}, nil
}

func channelOf(in *packages.Install) (channel, error) {
	server, err := in.Gateway.Server(Kind.Name)
	c, _ := server.(channel)
	return c, in.Failed(err)
}

func (c channel) url(subdir, name string) *url.URL { return c.Sources[0].JoinPath(subdir, name) }

func (c channel) file(r record) gateway.File {
	return gateway.File{URL: c.url(r.Subdir, r.File), Algorithm: "sha256", Digest: r.SHA256}
}

// The files of a listing's entry in the cache: a line of JSON for each record, and where each package's lines are.
const (
	recordsFile = "records"
	namesFile   = "names"
)

// A span is the start and the end of some lines.
type span [2]int64

// A listing is the channel's repodata, which is hundreds of megabytes, in a form that can be read by name.
type listing struct {
	entry *cache.Entry
	names map[string][]span
}

// openListing downloads the repodata at most once a day. Its entry must be released.
func (c channel) openListing(in *packages.Install) (*listing, error) {
	stem, today := "conda-"+subdirs()[0]+"-"+c.IndexDigest()+"-", time.Now().UTC().Format("20060102")
	entry, err := in.ShareNewest(cache.Tools, stem, today, func(ctx context.Context, dir string) error {
		progress.Report(ctx, "Fetching conda-forge's list of packages")
		return c.saveListing(in.Within(ctx).Ctx, dir)
	})
	if err != nil {
		return nil, err
	}
	l := &listing{entry: entry}
	names, err := os.ReadFile(filepath.Join(entry.Dir, namesFile))
	if err == nil {
		err = json.Unmarshal(names, &l.names)
	}
	if err != nil {
		entry.Release()
	}
	return l, err
}

func (l *listing) records(name string) (all []record, err error) {
	file, err := os.Open(filepath.Join(l.entry.Dir, recordsFile))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	for _, s := range l.names[name] {
		lines := make([]byte, s[1]-s[0])
		if _, err := file.ReadAt(lines, s[0]); err != nil {
			return nil, err
		}
		for line := range bytes.Lines(lines) {
			var r record
			if err := json.Unmarshal(line, &r); err != nil {
				return nil, err
			}
			all = append(all, r)
		}
	}
	return all, nil
}

func (c channel) saveListing(ctx context.Context, dir string) error {
	file, err := os.Create(filepath.Join(dir, recordsFile))
	if err != nil {
		return err
	}
	defer file.Close()
	out, names, end := bufio.NewWriter(file), map[string][]span{}, int64(0)
	found := false
	for _, subdir := range subdirs() {
		err := c.readRepodata(ctx, subdir, filepath.Join(dir, "download"), func(r record) {
			// Flush reports a failed write.
			size, _ := out.Write(append(packages.Encode(r), '\n'))
			spans := names[r.Name]
			if len(spans) == 0 || spans[len(spans)-1][1] != end {
				spans = append(spans, span{end, end})
			}
			end += int64(size)
			spans[len(spans)-1][1], names[r.Name] = end, spans
		})
		if found = found || err == nil; err != nil && !errors.Is(err, gateway.ErrNotFound) {
			return err
		}
	}
	if !found {
		return &gateway.Fault{Host: c.Sources[0].Label(), Reason: "it has no conda-forge channel at that address"}
	}
	return errors.Join(out.Flush(), packages.Save(dir, namesFile, packages.Encode(names)))
}

// readRepodata passes on each record of one subdir, by way of a temporary file.
func (c channel) readRepodata(ctx context.Context, subdir, temporary string, each func(record)) error {
	file, err := os.Create(temporary)
	if err != nil {
		return err
	}
	defer os.Remove(temporary)
	defer file.Close()
	var text io.Reader = io.NewSectionReader(file, 0, maxRepodata)
	switch err := c.Copy(ctx, file, gateway.File{URL: c.url(subdir, "repodata.json.zst")}, maxRepodata); {
	case c.Sources[0].Lacks(err):
		if err := c.Copy(ctx, file, gateway.File{URL: c.url(subdir, "repodata.json")}, maxRepodata); err != nil {
			return err
		}
	case err != nil:
		return err
	default:
		unpacked, err := zstd.NewReader(text)
		if err != nil {
			return err
		}
		defer unpacked.Close()
		text = io.LimitReader(unpacked, maxRepodata)
	}
	d := json.NewDecoder(text)
	err = eachKey(d, func(key string) error {
		if key != "packages" && key != "packages.conda" {
			return d.Decode(new(json.RawMessage))
		}
		return eachKey(d, func(name string) error {
			var r record
			err := d.Decode(&r)
			if r.File, r.Subdir = name, subdir; err == nil {
				each(r)
			}
			return cmp.Or(err, ctx.Err())
		})
	})
	if err != nil {
		return cmp.Or(context.Cause(ctx), gateway.Page{URL: c.Sources[0].URL}.Malformed())
	}
	return nil
}

// eachKey reads a JSON object, whose values are left to value.
func eachKey(d *json.Decoder, value func(key string) error) error {
	if open, err := d.Token(); open != json.Delim('{') {
		return cmp.Or(err, errors.New("not an object"))
	}
	for d.More() {
		token, err := d.Token()
		if key, ok := token.(string); ok {
			err = value(key)
		}
		if err != nil {
			return err
		}
	}
	_, err := d.Token()
	return err
}
