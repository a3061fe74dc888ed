package pypi

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/gateway"
	"github.com/sandpit/sandpit/internal/sandbox"
)

var _ packages.Mirrored = Ecosystem{}

// publicFiles is the host that the public index keeps its files on.
const publicFiles = "files.pythonhosted.org"

func (Ecosystem) Managers() []string    { return []string{"pip", "pipx", "uv", "uvx", "tox", "nox"} }
func (Ecosystem) Tools() []string       { return []string{"pip", "uv", "setuptools", "wheel"} }
func (Ecosystem) PublicHosts() []string { return []string{public[0], publicFiles} }

// Configure leaves uv with the public index's name, which is in every uv.lock, and has the gateway answer to that.
// pip keeps no cache of its own, which would count against the sandbox's disk.
func (e Ecosystem) Configure(_ packages.Settings, access packages.Access) []sandbox.File {
	pip := []byte("[global]\nindex-url = " + access.Index + "simple/\nno-cache-dir = true\ndisable-pip-version-check = true\n")
	if access.Offline {
		pip = fmt.Appendf(pip, "proxy = %s\ntrusted-host = %s\n", access.Proxy, strings.Join(e.PublicHosts(), " "))
	}
	uv := fmt.Appendf(nil, "link-mode = \"copy\"\nhttps-proxy = %q\nallow-insecure-host = %s\n",
		access.Proxy, packages.Encode(e.PublicHosts()))
	if access.Offline {
		uv = append(uv, "python-downloads = \"never\"\n"...)
	}
	command := []byte(strings.NewReplacer("{index}", access.Index+"simple/", "{fetch_uv.py}", uvFetcher).Replace(uvCommand))
	return []sandbox.File{
		{Path: ".config/pip/pip.conf", Data: pip}, {Path: ".config/uv/uv.toml", Data: uv},
		{Path: "uv", Data: command, Executable: true}, {Path: "uvx", Data: command, Executable: true},
	}
}

//go:embed data/uv.sh
var uvCommand string

//go:embed data/fetch_uv.py
var uvFetcher string

var projectPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^` + packages.WordPattern + `$`) })

// Parse reads simple/PROJECT/, and a file beneath packages/. That is known by its name alone, since
// a lock file has the folders of the public index, whichever index the operator uses.
func (*server) Parse(file string) (r gateway.Request, ok bool) {
	switch folder, rest, _ := strings.Cut(file, "/"); folder {
	case "simple":
		r.Package = normalize(strings.TrimSuffix(rest, "/"))
	case "packages":
		r.File, r.Replaceable = path.Base(rest), true
		name, metadata := strings.CutSuffix(r.File, ".metadata")
		r.Package, r.Version = indexFile{Name: name}.release()
		r.Metadata = metadata
	}
	return r, projectPattern().MatchString(r.Package)
}

// admitted lists the files that the operator's rules let a running program have.
func (p *server) admitted(ctx context.Context, project string) ([]indexFile, error) {
	files, err := p.files(ctx, project)
	return slices.DeleteFunc(append([]indexFile{}, files...), func(f indexFile) bool {
		if setting := p.rules.whyNoBuild(project); setting != "" && !strings.HasSuffix(f.Name, ".whl") {
			p.Withhold(project, "the setting "+setting+" leaves out the source archives of "+project)
			return true
		}
		return !p.admits(project, f)
	}), err
}

// Listing keeps the addresses of the public index's files, which go into lock files, and shows no other index's.
func (p *server) Listing(ctx context.Context, r gateway.Request) (gateway.Listing, error) {
	files, err := p.admitted(ctx, r.Package)
	base := r.Base
	if public.HasAddress(base) {
		base = "https://" + publicFiles + "/"
	}
	for i, file := range files {
		if files[i].URL = base + "packages/" + url.PathEscape(file.Name); file.source.Host == publicFiles {
			files[i].URL = base + strings.TrimPrefix(file.source.EscapedPath(), "/")
		}
	}
	page := map[string]any{"meta": map[string]string{"api-version": "1.0"}, "name": r.Package, "files": files}
	return gateway.Listing{Type: simpleJSON, Body: packages.Encode(page)}, err
}

func (p *server) Locate(ctx context.Context, r gateway.Request) (gateway.File, error) {
	files, err := p.admitted(ctx, r.Package)
	at := slices.IndexFunc(files, func(f indexFile) bool { return f.Name == strings.TrimSuffix(r.File, ".metadata") })
	if at < 0 {
		return gateway.File{}, cmp.Or(err, gateway.ErrNotFound)
	}
	return files[at].located(r.Metadata), nil
}

// located gives the file, or the copy of its metadata that lies beside it (PEP 658).
func (f indexFile) located(metadata bool) gateway.File {
	if !metadata {
		return gateway.File{URL: f.source, Algorithm: "sha256", Digest: f.Hashes["sha256"]}
	}
	source := *f.source
	if source.Path += ".metadata"; source.RawPath != "" {
		source.RawPath += ".metadata"
	}
	hashes, _ := f.Metadata.(map[string]any)
	digest, _ := hashes["sha256"].(string)
	return gateway.File{URL: &source, Algorithm: "sha256", Digest: digest}
}

var requirementPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^Requires-Dist: *(` + packages.WordPattern + `)(.*)`)
})

// Dependencies reads a wheel's metadata. It has those of extras only for a version that the program has fetched.
func (p *server) Dependencies(ctx context.Context, name, version string) (names []string, err error) {
	files, err := p.admitted(ctx, name)
	files = slices.DeleteFunc(files, func(f indexFile) bool {
		_, own := f.release()
		return !strings.HasSuffix(f.Name, ".whl") || version != "" && own != version
	})
	if len(files) == 0 {
		return nil, err
	}
	metadata, err := p.wheelMetadata(ctx, files[len(files)-1])
	for _, match := range requirementPattern().FindAllSubmatch(metadata, -1) {
		if version != "" || !bytes.Contains(match[2], []byte("extra")) {
			names = append(names, normalize(string(match[1])))
		}
	}
	return names, err
}

// maxWheelRead bounds a wheel that is held in memory, where its index has no metadata beside it.
const maxWheelRead = 64 << 20

func (p *server) wheelMetadata(ctx context.Context, wheel indexFile) ([]byte, error) {
	var content bytes.Buffer
	beside := wheel.Metadata != nil && wheel.Metadata != false
	if err := p.Copy(ctx, &content, wheel.located(beside), maxWheelRead); err != nil || beside {
		return content.Bytes(), err
	}
	archive, err := zip.NewReader(bytes.NewReader(content.Bytes()), int64(content.Len()))
	if err != nil {
		return nil, gateway.Refuse("%s is not a wheel", wheel.Name)
	}
	names, _ := fs.Glob(archive, "*.dist-info/METADATA")
	if len(names) == 0 {
		return nil, nil
	}
	file, err := archive.Open(names[0])
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, packages.MaxManifest))
}
