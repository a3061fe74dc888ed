package maven

import (
	"cmp"
	"context"
	"crypto/sha1"
	_ "embed"
	"errors"
	"fmt"
	"html"
	"maps"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/gateway"
	"github.com/sandpit/sandpit/internal/sandbox"
)

var _ gateway.Mirror = (*server)(nil)

const (
	checksumSuffix = ".sha1"
	// elsewhere is the folder that stands for every repository but Central, as in home/settings.xml.
	elsewhere = "elsewhere/"
)

func (Ecosystem) Language() string      { return "java" }
func (Ecosystem) Managers() []string    { return []string{"mvn", "mvnw"} }
func (Ecosystem) PublicHosts() []string { return public }

// Tools are Maven's own plugins, and what they ask for as they run, which is in no POM.
func (Ecosystem) Tools() []string {
	return []string{
		"org.apache.maven:*", "org.apache.maven.*", "org.codehaus.plexus:*", "org.junit.platform:*",
		"org.junit.jupiter:junit-jupiter-engine", "org.junit.vintage:junit-vintage-engine",
		// The list of plugins' prefixes.
		"org.codehaus:mojo",
	}
}

var (
	//go:embed home/settings.xml
	settingsTemplate string
	//go:embed home/mavenrc.sh
	mavenrc []byte
	//go:embed home/simplelogger.properties
	logging []byte
)

func (Ecosystem) Configure(_ packages.Settings, access packages.Access) []sandbox.File {
	// A POM's other repositories are the program's own business where it has a network. Where it has
	// none, Maven goes on to Central as it does after any failure, and the gateway must hear of that to say so.
	others := "!*"
	if access.Offline {
		others = "external:*"
	}
	content := strings.NewReplacer("{index}", html.EscapeString(access.Index), "{others}", others).Replace(settingsTemplate)
	return []sandbox.File{
		{Path: ".m2/settings.xml", Data: []byte(content)}, {Path: ".mavenrc", Data: mavenrc},
		{Path: ".m2/conf/logging/simplelogger.properties", Data: logging},
	}
}

// Exports lets a project's mvnw download its Maven, where it has no other way.
func (Ecosystem) Exports(access packages.Access) []string {
	if !access.Offline {
		return nil
	}
	return []string{"MVNW_REPOURL=" + strings.TrimSuffix(access.Index, "/")}
}

// Parse also reads the paths of the public hosts, which begin with maven2.
func (*server) Parse(path string) (gateway.Request, bool) {
	if strings.HasPrefix(path, elsewhere) {
		return gateway.Request{Page: elsewhere}, true
	}
	path, isChecksum := strings.CutSuffix(strings.TrimPrefix(path, "maven2/"), checksumSuffix)
	suffix := ""
	if isChecksum {
		suffix = checksumSuffix
	}
	if name, ok := listingAt(path); ok {
		return gateway.Request{Package: name, Page: listingFile + suffix}, true
	}
	a, ok := artifactAt(path)
	if !ok {
		return gateway.Request{}, false
	}
	return gateway.Request{
		Package: a.Name, Version: a.Version, File: a.file() + suffix,
		Metadata: isChecksum || a.Extension == "pom" || a.Extension == "module",
	}, true
}

func (m *server) Listing(ctx context.Context, r gateway.Request) (gateway.Listing, error) {
	if r.Page == elsewhere {
		return gateway.Listing{}, gateway.Refuse("a POM names a repository that is out of reach here, " +
			"so Maven went on to look in the operator's repositories")
	}
	body, err := m.listing(ctx, r.Package)
	if strings.HasSuffix(r.Page, checksumSuffix) {
		return gateway.Listing{Type: "text/plain", Body: fmt.Appendf(nil, "%x", sha1.Sum(body))}, err
	}
	return gateway.Listing{Type: "text/xml", Body: body}, err
}

// Locate takes a checksum for a file like any other, so that it is cached too.
func (m *server) Locate(ctx context.Context, r gateway.Request) (gateway.File, error) {
	name, isChecksum := strings.CutSuffix(r.File, checksumSuffix)
	a, ok := artifactAt(folderOf(r.Package) + "/" + r.Version + "/" + name)
	if !ok {
		return gateway.File{}, gateway.ErrNotFound
	}
	file, err := m.locate(ctx, a)
	if err != nil || !isChecksum {
		return file, err
	}
	return gateway.File{URL: file.URL.JoinPath("..", r.File)}, nil
}

// Dependencies gives the parents, the imported BOMs and the dependencies, also those of any profile and of the parents.
func (m *server) Dependencies(ctx context.Context, name, version string) (names []string, err error) {
	const mostParents = 20
	if version == "" {
		// The name may be that of a group's list of plugins, which has no versions.
		if all, err := m.metadata(ctx, name); err != nil || len(all.Versions) == 0 {
			return nil, err
		} else if version, err = m.newest(ctx, name); err != nil {
			return nil, err
		}
	}
	var all []dependency
	known := properties{}
	for next, depth := new(newDependency(name, version)), 0; next != nil && depth < mostParents; depth++ {
		p, err := m.model(ctx, next.name(), string(next.Version))
		if depth > 0 && errors.Is(err, gateway.ErrNotFound) {
			break
		} else if err != nil {
			return nil, err
		}
		all = append(all, p.named(*next)...)
		// A child's properties win.
		inherited := p.properties()
		maps.Copy(inherited, known)
		known, next = inherited, p.Parent
	}
	for _, d := range all {
		if d = known.fill(d); isName(d.name()) {
			names = append(names, d.name())
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// named gives what Maven may fetch because of a published POM, whose own coordinates are self.
func (whole *wholePOM) named(self dependency) (all []dependency) {
	for _, profile := range whole.Profiles {
		profile.Properties.All = nil
		whole.add(profile.needs)
	}
	all = slices.Concat(
		slices.DeleteFunc(whole.Dependencies, func(d dependency) bool { return d.Scope == "test" && whole.Packaging != "pom" }),
		slices.DeleteFunc(whole.Managed, func(d dependency) bool { return d.Scope != "import" }))
	if whole.Parent != nil {
		all = append(all, *whole.Parent)
	}
	if moved := whole.Relocation; moved != nil {
		all = append(all, dependency{Group: cmp.Or(moved.Group, self.Group), Artifact: cmp.Or(moved.Artifact, self.Artifact)})
	}
	return all
}
