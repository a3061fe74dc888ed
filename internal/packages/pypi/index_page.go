package pypi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/sandpit/sandpit/internal/packages/gateway"
)

const simpleJSON = "application/vnd.pypi.simple.v1+json"

// An indexFile is one of a Python project's files, with the fields of PEP 691.
type indexFile struct {
	Name           string            `json:"filename"`
	URL            string            `json:"url"`
	Hashes         map[string]string `json:"hashes"`
	RequiresPython any               `json:"requires-python,omitempty"`
	Yanked         any               `json:"yanked,omitempty"`
	Metadata       any               `json:"core-metadata,omitempty"`
	Uploaded       string            `json:"upload-time,omitempty"`

	source *url.URL
	from   gateway.Index
}

var sourceSuffixes = []string{".tar.gz", ".zip", ".tgz", ".tar.bz2", ".tar.xz"}

// release gives the project and the version in the name of a wheel or a source archive, and nothing for another file.
func (f indexFile) release() (project, version string) {
	if parts := strings.Split(f.Name, "-"); strings.HasSuffix(f.Name, ".whl") && len(parts) > 1 {
		return normalize(parts[0]), parts[1]
	}
	for _, suffix := range sourceSuffixes {
		stem, ok := strings.CutSuffix(f.Name, suffix)
		if at := strings.LastIndex(stem, "-"); ok && at > 0 {
			return normalize(stem[:at]), stem[at+1:]
		}
	}
	return "", ""
}

// linked gives the project's files among find-links.
func (p *server) linked(ctx context.Context, links []gateway.Index, project string) (files []indexFile, err error) {
	for _, link := range links {
		all, err := p.flat.Get(ctx, link.String(), func() ([]indexFile, error) {
			entries, err := os.ReadDir(gateway.LocalPath(link.URL))
			if link.Scheme != "file" || err != nil {
				return p.list(ctx, link, link.URL)
			}
			var all []indexFile
			for _, entry := range entries {
				source := gateway.FileURL(filepath.Join(gateway.LocalPath(link.URL), entry.Name()))
				all = append(all, indexFile{Name: entry.Name(), source: source, from: link})
			}
			return all, nil
		})
		if errors.Is(err, gateway.ErrNotFound) && !link.Optional {
			return nil, &gateway.Fault{Host: link.Label(), Reason: "these find-links do not exist"}
		} else if err != nil && !errors.Is(err, gateway.ErrNotFound) {
			return nil, err
		}
		for _, file := range all {
			if name, _ := file.release(); name != project {
				continue
			}
			if file.source.Scheme == "file" {
				sum, err := p.SHA256(ctx, file.source)
				if err != nil {
					return nil, err
				}
				file.Hashes = map[string]string{"sha256": sum}
			}
			files = append(files, file)
		}
	}
	return files, nil
}

func (p *server) list(ctx context.Context, from gateway.Index, u *url.URL) ([]indexFile, error) {
	page, err := p.Read(ctx, u, simpleJSON+", text/html;q=0.1")
	if err != nil {
		return nil, err
	}
	p.projects.Charge(page)
	var listing struct{ Files []indexFile }
	if !page.JSON {
		var base string
		listing.Files, base = parseAnchors(page.Body)
		if u, ok := page.Link(base); ok {
			page.URL = u
		}
	} else if json.Unmarshal(page.Body, &listing) != nil || listing.Files == nil {
		return nil, page.Malformed()
	}
	var files []indexFile
	for _, file := range listing.Files {
		if source, ok := page.Link(file.URL); ok && strings.Contains(file.Name, "-") {
			file.source, file.from = source, from
			if file.Hashes == nil {
				file.Hashes = map[string]string{}
			}
			files = append(files, file)
		}
	}
	// A proxy's sign-in page must not pass for a project that has no files.
	if len(files) == 0 && !page.JSON && !bytes.Contains(page.Body, []byte("Links for")) && !from.Flat {
		return nil, page.Malformed()
	}
	return files, nil
}

// parseAnchors reads the HTML form of the API (PEP 503). base is what the page's links are relative to, if not itself.
func parseAnchors(body []byte) (files []indexFile, base string) {
	for tokens := html.NewTokenizer(bytes.NewReader(body)); tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		isHref := func(a html.Attribute) bool { return a.Key == "href" }
		if at := slices.IndexFunc(token.Attr, isHref); token.Data == "base" && at >= 0 {
			base = token.Attr[at].Val
		}
		if token.Type != html.StartTagToken || token.Data != "a" {
			continue
		}
		file := indexFile{Hashes: map[string]string{}}
		for _, attribute := range token.Attr {
			switch attribute.Key {
			case "href":
				if u, err := url.Parse(attribute.Val); err == nil {
					if algorithm, digest, ok := strings.Cut(u.Fragment, "="); ok {
						file.Hashes[algorithm] = digest
					}
					u.Fragment = ""
					file.Name, file.URL = path.Base(u.Path), u.String()
				}
			case "data-requires-python":
				file.RequiresPython = attribute.Val
			case "data-upload-time":
				file.Uploaded = attribute.Val
			case "data-yanked":
				file.Yanked = true
			case "data-core-metadata", "data-dist-info-metadata":
				file.Metadata = attribute.Val != "false"
			}
		}
		files = append(files, file)
	}
	return files, base
}
