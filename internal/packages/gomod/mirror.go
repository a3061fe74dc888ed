package gomod

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/sumdb/dirhash"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/gateway"
	"github.com/sandpit/sandpit/internal/sandbox"
)

var _ packages.Mirrored = Ecosystem{}

func (Ecosystem) Language() string { return "go" }

func (Ecosystem) Managers() []string {
	return packages.Subcommands("go", "build generate get install list mod run test tool vet work")
}

func (Ecosystem) Tools() []string { return nil }

// PublicHosts are not needed, since go.sum names none.
func (Ecosystem) PublicHosts() []string { return nil }

// Configure gives the go command one proxy, which stands for all of the operator's.
func (Ecosystem) Configure(s packages.Settings, access packages.Access) []sandbox.File {
	lines := []string{"GOPROXY=" + access.Index}
	if s, ok := s.(*settings); ok {
		for _, line := range s.env {
			if !strings.HasPrefix(line, "GOPROXY=") && !strings.HasSuffix(line, "=") {
				lines = append(lines, strings.ReplaceAll(line, gatewayAddress, access.Index))
			}
		}
	}
	data := []byte(strings.Join(lines, "\n") + "\n")
	return []sandbox.File{{Path: ".config/go/env", Data: data}}
}

// Guesses gives a module's packages and the paths above it. The go command tries each part of an import as a module.
func (Ecosystem) Guesses(r gateway.Request, file string) (names []string) {
	for name := path.Dir(r.Package); name != "."; name = path.Dir(name) {
		names = append(names, name)
	}
	archive, err := zip.OpenReader(file)
	if err != nil {
		return names
	}
	defer archive.Close()
	folders := map[string]bool{".": true}
	for _, entry := range archive.File {
		inside, ok := strings.CutPrefix(entry.Name, r.Package+"@"+r.Version+"/")
		for dir := path.Dir(inside); ok && !folders[dir]; dir = path.Dir(dir) {
			folders[dir], names = true, append(names, r.Package+"/"+dir)
		}
	}
	return names
}

// lookupPage asks the checksum database about a version.
const lookupPage = "lookup"

var tilePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(latest|tile/8/\d/(x\d{3}/){0,2}\d{3}(\.p/\d{1,3})?)$`)
})

// Parse reads the module proxy protocol, and that of the checksum database beneath sumdb/.
func (*server) Parse(file string) (gateway.Request, bool) {
	inDatabase, ok := strings.CutPrefix(file, "sumdb/")
	if !ok {
		r, ok := parseModulePath(file)
		return r, ok && couldBeModule(r.Package)
	}
	if release, ok := strings.CutPrefix(inDatabase, lookupPage+"/"); ok {
		name, version, _ := strings.Cut(release, "@")
		r, ok := parseModulePath(name + "/@v/" + version + modFile)
		return gateway.Request{Package: r.Package, Version: r.Version, Page: lookupPage}, ok
	}
	return gateway.Request{Page: inDatabase}, tilePattern().MatchString(inDatabase)
}

func (g *server) Listing(ctx context.Context, r gateway.Request) (listing gateway.Listing, err error) {
	listing.Type = "text/plain"
	if r.Package == "" || r.Page == lookupPage {
		listing.Body, err = g.askDatabase(ctx, r)
		return listing, err
	}
	_, err = g.firstWith(r.Package, func(proxy gateway.Index) (err error) {
		listing.Body, err = g.admittedPage(ctx, proxy, r)
		return err
	})
	return listing, err
}

func (g *server) firstWith(name string, has func(gateway.Index) error) (gateway.Index, error) {
	if module.MatchPrefixPatterns(g.private, name) {
		return gateway.Index{}, gateway.Refuse("GOPRIVATE or GONOPROXY keeps %s from the module proxy", name)
	}
	return g.first(has)
}

func (g *server) askDatabase(ctx context.Context, r gateway.Request) ([]byte, error) {
	file := r.Page
	if r.Package != "" {
		if !g.isChecked(r.Package) {
			return nil, gateway.ErrNotFound
		}
		release := modulePath(gateway.Request{Package: r.Package, Version: r.Version})
		file = lookupPage + "/" + strings.Replace(release, "/@v/", "@", 1)
	}
	address, err := g.database(ctx, file)
	if err != nil {
		return nil, err
	}
	page, err := g.pages.Get(ctx, address.String(), func() (gateway.Page, error) { return g.Read(ctx, address, "*/*") })
	return page.Body, err
}

// isChecked says whether the operator's settings have the checksum database asked about a module.
func (g *server) isChecked(name string) bool {
	return g.sumdb.URL != nil && !module.MatchPrefixPatterns(g.unchecked, name)
}

func (g *server) Locate(ctx context.Context, r gateway.Request) (gateway.File, error) {
	proxy, err := g.firstWith(r.Package, func(proxy gateway.Index) error {
		if len(g.Sources) == 1 {
			return g.admit(ctx, proxy, r)
		}
		_, err := g.admittedPage(ctx, proxy, gateway.Request{Package: r.Package, Version: r.Version, File: modFile})
		return err
	})
	if err != nil {
		return gateway.File{}, err
	}
	check := func(file string) error { return g.check(ctx, proxy, r, file) }
	return gateway.File{URL: proxy.JoinPath(modulePath(r)), Check: check}, nil
}

// check keeps a damaged download out of the cache. The go command proves the hash itself.
func (g *server) check(ctx context.Context, proxy gateway.Index, r gateway.Request, file string) (err error) {
	version, sum := r.Version, ""
	if r.File == zipFile {
		sum, err = dirhash.HashZip(file, dirhash.Hash1)
	} else {
		version += "/go.mod"
		sum, err = dirhash.Hash1([]string{"go.mod"}, func(string) (io.ReadCloser, error) { return os.Open(file) })
	}
	if err != nil {
		return fmt.Errorf("the download of %s@%s is damaged: %w", r.Package, r.Version, err)
	}
	// With a go.sum the go command asks no database, so none needs to be in reach, and no other host may hear the name.
	relay, err := g.database(ctx, "")
	if err != nil || relay.Host != proxy.Host {
		return nil
	}
	record, err := g.askDatabase(ctx, r)
	if err == nil && !bytes.Contains(record, []byte(r.Package+" "+version+" "+sum+"\n")) {
		return errors.New(r.Package + "@" + version + " does not match the hash that the checksum database lists")
	}
	return nil
}

func (g *server) Dependencies(ctx context.Context, name, version string) (names []string, err error) {
	if version == "" {
		latest, err := g.Listing(ctx, gateway.Request{Package: name, Page: latestPage})
		var info struct{ Version string }
		if err != nil || json.Unmarshal(latest.Body, &info) != nil {
			return nil, cmp.Or(err, gateway.ErrNotFound)
		}
		version = info.Version
	}
	goMod, err := g.Listing(ctx, gateway.Request{Package: name, Version: version, File: modFile})
	if err != nil {
		return nil, err
	}
	file, err := modfile.ParseLax("go.mod", goMod.Body, nil)
	if err != nil {
		return nil, gateway.ErrNotFound
	}
	for _, require := range file.Require {
		names = append(names, require.Mod.Path)
	}
	return names, nil
}
