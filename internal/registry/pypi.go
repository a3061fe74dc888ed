package registry

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/html"
)

const simpleJSON = "application/vnd.pypi.simple.v1+json"

// A File is one of a Python project's files, with the fields of PEP 691.
type File struct {
	Name           string            `json:"filename"`
	URL            string            `json:"url"`
	Hashes         map[string]string `json:"hashes"`
	RequiresPython any               `json:"requires-python,omitempty"`
	Yanked         any               `json:"yanked,omitempty"`
	Metadata       any               `json:"core-metadata,omitempty"`
	Uploaded       string            `json:"upload-time,omitempty"`

	source *url.URL
	from   index
}

// release gives the project and the version in the name of a wheel or a source archive, and nothing for another file.
func (f File) release() (project, version string) {
	if parts := strings.Split(f.Name, "-"); strings.HasSuffix(f.Name, ".whl") && len(parts) > 1 {
		return ProjectName(parts[0]), parts[1]
	}
	for _, suffix := range []string{".tar.gz", ".zip", ".tgz", ".tar.bz2", ".tar.xz"} {
		stem, ok := strings.CutSuffix(f.Name, suffix)
		if at := strings.LastIndex(stem, "-"); ok && at > 0 {
			return ProjectName(stem[:at]), stem[at+1:]
		}
	}
	return "", ""
}

// PyPI serves the Simple API, in JSON, from the user's Python indexes.
type PyPI struct {
	*client
	pins     map[string]Pin
	projects memo[offer]
	flat     memo[[]File]
}

// Files lists a project, given its normalised name, before any cutoff applies. None at all is ErrNotFound.
func (p *PyPI) Files(ctx context.Context, project string) ([]File, error) {
	chosen, err := p.project(ctx, project)
	return chosen.files, err
}

func (p *PyPI) project(ctx context.Context, name string) (offer, error) {
	return p.projects.get(ctx, name, func() (offer, error) {
		chosen, err := p.choose(ctx, name)
		for i, file := range chosen.files {
			chosen.files[i].URL = "/files/" + name + "/" + url.PathEscape(file.Name)
		}
		return chosen, err
	})
}

// Admits says whether the settings' cutoffs let a project's file in. Find-links have no dates, and are exempt.
func (p *PyPI) Admits(project string, file File) bool {
	limit, published := strictest(p.ages, project, file.from), parseTime(file.Uploaded, time.UTC)
	if file.from.flat || limit.admits(published) {
		return true
	}
	p.withheld.Store(project, limit.explain(project, published.IsZero()))
	return false
}

// linked gives the project's files among find-links. A source archive cannot be installed, but it claims the name.
func (p *PyPI) linked(ctx context.Context, links []index, project string) (files []File, err error) {
	for _, link := range links {
		all, err := p.flat.get(ctx, link.String(), func() ([]File, error) {
			entries, err := os.ReadDir(localPath(link.URL))
			if link.Scheme != "file" || err != nil {
				return p.list(ctx, link, link.URL)
			}
			var all []File
			for _, entry := range entries {
				source := fileURL(filepath.Join(localPath(link.URL), entry.Name()))
				all = append(all, File{Name: entry.Name(), source: source, from: link})
			}
			return all, nil
		})
		if errors.Is(err, ErrNotFound) && !link.optional {
			return nil, &Fault{Host: link.label(), Reason: "these find-links do not exist"}
		} else if err != nil && !errors.Is(err, ErrNotFound) {
			return nil, err
		}
		for _, file := range all {
			if name, _ := file.release(); name != project {
				continue
			}
			if file.source.Scheme == "file" {
				sum, err := p.sha256(ctx, file.source)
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

func (p *PyPI) list(ctx context.Context, from index, u *url.URL) ([]File, error) {
	page, err := p.read(ctx, u, simpleJSON+", text/html;q=0.1")
	if err != nil {
		return nil, err
	}
	p.projects.charge(page)
	var listing struct{ Files []File }
	if !page.json {
		var base string
		listing.Files, base = parseAnchors(page.body)
		if u, ok := page.link(base); ok {
			page.url = u
		}
	} else if json.Unmarshal(page.body, &listing) != nil || listing.Files == nil {
		return nil, page.malformed()
	}
	var files []File
	for _, file := range listing.Files {
		if source, ok := page.link(file.URL); ok && strings.Contains(file.Name, "-") {
			file.source, file.from = source, from
			if file.Hashes == nil {
				file.Hashes = map[string]string{}
			}
			files = append(files, file)
		}
	}
	// A proxy's sign-in page must not pass for a project that has no files.
	if len(files) == 0 && !page.json && !bytes.Contains(page.body, []byte("Links for")) && !from.flat {
		return nil, page.malformed()
	}
	return files, nil
}

// parseAnchors reads the HTML form of the API (PEP 503). base is what the page's links are relative to, if not itself.
func parseAnchors(body []byte) (files []File, base string) {
	for tokens := html.NewTokenizer(bytes.NewReader(body)); tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		if at := slices.IndexFunc(token.Attr, func(a html.Attribute) bool { return a.Key == "href" }); token.Data == "base" && at >= 0 {
			base = token.Attr[at].Val
		}
		if token.Type != html.StartTagToken || token.Data != "a" {
			continue
		}
		file := File{Hashes: map[string]string{}}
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

// Has gives ErrNotFound unless the project exists.
func (p *PyPI) Has(ctx context.Context, project string) error {
	_, err := p.project(ctx, project)
	return err
}

// Published gives when the project first came out, or zero if its index does not say.
func (p *PyPI) Published(ctx context.Context, project string, _ time.Time) (time.Time, error) {
	chosen, err := p.project(ctx, project)
	return chosen.published, err
}

// Download gives a file's content, once it matches the SHA-256 that the index lists.
func (p *PyPI) Download(ctx context.Context, file File) ([]byte, error) {
	return p.download(ctx, file.source, "sha256", file.Hashes["sha256"])
}

func (p *PyPI) serve(w http.ResponseWriter, r *http.Request) error {
	parts := strings.Split(strings.Trim(r.URL.Path, "/"), "/")
	if len(parts) < 2 {
		return ErrNotFound
	}
	files, err := p.Files(r.Context(), parts[1])
	if err != nil {
		return err
	}
	if len(parts) == 2 {
		files = slices.DeleteFunc(append([]File{}, files...), func(f File) bool { return !p.Admits(parts[1], f) })
		w.Header().Set("Content-Type", simpleJSON)
		return reply(w, map[string]any{"meta": map[string]string{"api-version": "1.0"}, "name": parts[1], "files": files})
	}
	name, metadata := strings.CutSuffix(parts[2], ".metadata")
	at := slices.IndexFunc(files, func(f File) bool { return f.Name == name })
	if at < 0 {
		return ErrNotFound
	}
	source := *files[at].source
	if metadata {
		source.Path += ".metadata"
		if source.RawPath != "" {
			source.RawPath += ".metadata"
		}
	}
	return p.relay(w, r, &source)
}
