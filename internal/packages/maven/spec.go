package maven

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sandpit/sandpit/internal/packages"
)

// grammar is stricter than Maven's, so that each part is safe in a URL's path and in a file's name.
var grammar = sync.OnceValue(func() (g struct{ group, word, version, versions *regexp.Regexp }) {
	const version = `[A-Za-z0-9][A-Za-z0-9._+-]{0,127}`
	const interval = `[\[(](?:` + version + `)?(?:,(?:` + version + `)?)?[\])]`
	g.group = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_-]{0,63}(?:\.[A-Za-z0-9_][A-Za-z0-9_-]{0,63}){0,11}$`)
	g.word = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9._+-]{0,127}$`)
	g.version = regexp.MustCompile(`^` + version + `$`)
	g.versions = regexp.MustCompile(`^` + interval + `(?:,` + interval + `)*$`)
	return g
})

func isName(name string) bool {
	group, artifact, _ := strings.Cut(name, ":")
	return grammar().group.MatchString(group) && grammar().word.MatchString(artifact)
}

// isRelease is false for a snapshot, whose files change, and for the words that stand for the newest version.
func isRelease(version string) bool {
	return grammar().version.MatchString(version) && !isSnapshot(version) && version != "LATEST" && version != "RELEASE"
}

func isSnapshot(version string) bool { return strings.HasSuffix(version, "SNAPSHOT") }

func isRange(version string) bool { return grammar().versions.MatchString(version) }

// Parse reads GROUP:ARTIFACT[:VERSION[:CLASSIFIER]] as Gradle writes it, GROUP:ARTIFACT:jar[:CLASSIFIER]:VERSION
// as Maven prints it, and GROUP:ARTIFACT@VERSION as results list it.
func (Ecosystem) Parse(text string) (packages.Spec, string, bool) {
	const example = "com.google.code.gson:gson:2.11.0 (a release, not a snapshot)"
	text = strings.TrimPrefix(text, Kind.Name+":")
	if strings.Count(text, ":") == 1 {
		text = strings.Replace(text, "@", ":", 1)
	}
	parts := strings.Split(text, ":")
	if len(parts) > 3 && (parts[2] == "jar" || parts[2] == "pom") {
		parts = slices.Delete(parts, 2, 3)
		slices.Reverse(parts[2:])
	}
	if len(parts) < 2 || len(parts) > 4 || slices.Contains(parts, "") {
		return packages.Spec{}, example, false
	}
	parts = append(parts, "", "")
	s, ok := newSpec(parts[0]+":"+parts[1], parts[2], parts[3])
	return s, example, ok
}

func newSpec(name, version, classifier string) (packages.Spec, bool) {
	s := packages.Spec{Kind: Kind, Name: name, Version: strings.ReplaceAll(version, ", ", ",")}
	if slices.Contains([]string{"latest", "LATEST", "RELEASE", "latest.release", "+"}, version) {
		s.Version = ""
	}
	if classifier != "" {
		s.Extras = []string{classifier}
	}
	return s, isName(name) && (s.Version == "" || isRelease(s.Version) || isRange(s.Version)) &&
		(classifier == "" || grammar().word.MatchString(classifier))
}

// meets takes 1.2 for just 1.2, as Maven does.
func meets(p *packages.Part, s packages.Spec) bool {
	version, ok := p.Packages[s.Name]
	return ok && len(s.Extras) == 0 && (s.Version == "" || s.Version == version)
}
