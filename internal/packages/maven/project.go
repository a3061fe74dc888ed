package maven

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/toolchain"
)

const pomFile = "pom.xml"

// otherManifests are those of the JVM's other build tools. Most are programs, which only their tool can read.
var otherManifests = []string{"build.gradle", "build.gradle.kts", "build.sbt", "deps.edn", "project.clj"}

// A project is what is taken from a request's pom.xml.
type project struct {
	pom
	// specs are its dependencies, its parent and the BOMs that it imports: all that it names.
	specs    []packages.Spec
	warnings []string
}

// ownsFiles is false for a script, whose pom.xml is for the mvn that it runs.
func ownsFiles(need packages.Need) bool { return need.Runtime.Language.Packages == Kind.Name }

func requestsProject(need packages.Need) (project, error) {
	if !ownsFiles(need) {
		return project{}, nil
	}
	name := need.Project().Path(pomFile)
	content, found, err := need.Read(name)
	if !found || err != nil {
		return project{}, err
	}
	return readProject(name, content)
}

func (Ecosystem) ReadManifests(need packages.Need) ([]packages.Spec, error) {
	p, err := requestsProject(need)
	return p.specs, err
}

func (Ecosystem) Warnings(need packages.Need) []string {
	if !ownsFiles(need) {
		return nil
	}
	p, _ := requestsProject(need) // ReadManifests reports the error.
	for _, file := range need.Files() {
		switch name := path.Clean(file.Path); {
		case toolchain.HasJarName(name) && !toolchain.IsJar(file):
			p.warnings = append(p.warnings, name+" is not on the class path: it is no zip archive, or its name has a : or a *")
		case slices.Contains(otherManifests, path.Base(name)) && name == need.Project().Path(path.Base(name)):
			p.warnings = append(p.warnings, name+" is not read; list its libraries in dependencies, as GROUP:ARTIFACT:VERSION")
		}
	}
	return p.warnings
}

func readProject(file, content string) (project, error) {
	var whole wholePOM
	if err := decodeXML([]byte(content), &whole); err != nil {
		return project{}, packages.BadSpec("%s, %v", file, err)
	}
	var p project
	var leftOut []string
	for _, profile := range whole.Profiles {
		if profile.Default.isTrue() {
			whole.add(profile.needs)
			whole.Repositories = append(whole.Repositories, profile.Repositories...)
		} else if len(profile.Dependencies)+len(profile.Managed) > 0 {
			leftOut = append(leftOut, fmt.Sprintf("the profile %s (only those that are active by default are read)", profile.ID))
		}
	}
	if len(whole.Dependencies)+len(whole.Managed) > 20*packages.MaxSpecs {
		return project{}, packages.TooManySpecs()
	}
	leftOut = append(leftOut, whole.unused()...)
	known := whole.properties()
	p.pom = whole.pom
	p.Managed, p.Dependencies = nil, nil
	var broken error
	// take says whether d is kept, and names it among the specs.
	take := func(d dependency) bool {
		s, ok := d.spec()
		switch {
		case d.Scope == "system":
			leftOut = append(leftOut, d.name()+" (it has a system path; a jar among files is on the class path)")
		case isSnapshot(string(d.Version)):
			leftOut = append(leftOut, d.name()+" (snapshots are not installed)")
		case !ok:
			broken = cmp.Or(broken, packages.BadSpec("%s, line %d: %q is not a group, an artifact and a version; "+
				"write them out, or define their properties in this file", file, d.line, d.name()+":"+string(d.Version)))
		default:
			p.specs = append(p.specs, s)
			return true
		}
		return false
	}
	if p.Parent != nil {
		if *p.Parent = known.fill(*p.Parent); !take(*p.Parent) {
			return project{warnings: []string{file + " is not read, because its parent is a snapshot; " +
				"list its libraries in dependencies"}}, broken
		}
	}
	for _, d := range whole.Managed {
		// A scope that is still a property could become an import.
		if d = known.fill(d); d.Scope != "system" && (d.Scope != "import" && !hasProperty(d.Scope) || take(d)) {
			p.Managed = append(p.Managed, d)
		}
	}
	for _, d := range whole.Dependencies {
		if d = known.fill(d); d.Version == "" && p.Parent == nil && len(whole.Managed) == 0 {
			broken = cmp.Or(broken, packages.BadSpec("%s, line %d: %s has no version", file, d.line, d.name()))
		} else if take(d) {
			p.Dependencies = append(p.Dependencies, d)
			if slices.ContainsFunc(whole.Repositories, repository.isOwn) {
				// It may be only there, and the program may not need it. If so it is skipped, with a note.
				p.specs[len(p.specs)-1].Origin = packages.Inferred
			}
		}
	}
	if len(leftOut) > 0 {
		p.warnings = []string{"left out of " + file + ": " + packages.Brief(leftOut)}
	}
	return p, broken
}

// unused lists the parts that could have had a bearing on the class path.
func (whole *wholePOM) unused() (parts []string) {
	for _, r := range whole.Repositories {
		if r.isOwn() {
			parts = append(parts, fmt.Sprintf("the repository %s (only the operator's are asked)", r.ID))
		}
	}
	for _, d := range whole.Extensions {
		parts = append(parts, "the build extension "+d.name())
	}
	if len(whole.Modules) > 0 {
		parts = append(parts, "its modules")
	}
	return parts
}

func (r repository) isOwn() bool { return !public.HasAddress(string(r.URL)) }

func hasProperty(v value) bool { return strings.Contains(string(v), "${") }

// spec leaves open a version or a classifier that is a parent's property. Maven fills that in.
func (d dependency) spec() (packages.Spec, bool) {
	for _, field := range []*value{&d.Version, &d.Classifier} {
		if hasProperty(*field) {
			*field = ""
		}
	}
	return newSpec(d.name(), string(d.Version), string(d.Classifier))
}

func (Ecosystem) ReadProject(p *packages.Project, need packages.Need) {
	if ownsFiles(need) {
		p.Take(need, packages.SettingsFile{Name: pomFile, Words: []string{"<"}})
	}
}

// With takes the request's pom.xml, which chooses versions but no repository.
func (s *settings) With(p packages.Project) (_ packages.Settings, err error) {
	own := *s
	if content := p.Text(pomFile); content != "" {
		own.project, err = readProject(pomFile, content)
	}
	return &own, err
}

// SameFor says that the pom.xml is no more than a list of dependencies.
func (s *settings) SameFor(iter.Seq[string], packages.Settings) bool {
	p := s.project
	return p.Parent == nil && len(p.Managed) == 0 && !slices.ContainsFunc(p.Dependencies, func(d dependency) bool {
		return d.Exclusions != nil || d.Type != "" || hasProperty(d.Version+d.Classifier)
	})
}

// encode writes the POM as one that Maven can read with no plugin.
func (p pom) encode() []byte {
	p.ModelVersion, p.Packaging = "4.0.0", "pom"
	p.Artifact = cmp.Or(p.Artifact, "program")
	if p.Parent == nil {
		p.Group, p.Version = cmp.Or(p.Group, "sandpit"), cmp.Or(p.Version, "0")
	}
	p.Properties.All = slices.Clone(p.Properties.All)
	for i := range p.Properties.All {
		p.Properties.All[i].XMLName.Space = ""
	}
	// Maven refuses a property that is set twice.
	seen := map[string]bool{}
	slices.Reverse(p.Properties.All)
	p.Properties.All = slices.DeleteFunc(p.Properties.All, func(e element) (repeated bool) {
		repeated, seen[e.XMLName.Local] = seen[e.XMLName.Local], true
		return repeated
	})
	data, _ := xml.Marshal(p) // It has only strings.
	return data
}
