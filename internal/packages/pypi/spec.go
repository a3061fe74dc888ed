package pypi

import (
	"encoding/hex"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sandpit/sandpit/internal/packages"
)

// specPattern is PEP 508 without URLs, and also takes NAME@VERSION.
var specPattern = sync.OnceValue(func() *regexp.Regexp {
	const (
		name    = `(` + packages.WordPattern + `)`
		clause  = `(?:===?|~=|!=|<=?|>=?) *v?[0-9][A-Za-z0-9.*+!_-]*`
		version = `(?:\(?(` + clause + `(?: *, *` + clause + `)*)\)?|@([0-9][0-9a-z.]*|latest))?`
		marker  = `(?:; *([a-z_("'][A-Za-z0-9_ .'"<>=!~()*-]*))?`
	)
	return regexp.MustCompile(`^` + name + ` *` + packages.ExtrasPattern + ` *` + version + ` *` + marker + `$`)
})

func (Ecosystem) Parse(text string) (packages.Spec, string, bool) {
	s, ok := parseSpec(strings.TrimPrefix(text, "pypi:"))
	return s, "pandas==2.2.3", ok
}

func parseSpec(text string) (packages.Spec, bool) {
	m := specPattern().FindStringSubmatch(strings.ReplaceAll(text, "\t", " "))
	if m == nil {
		return packages.Spec{}, false
	}
	name, extras, clauses, afterAt, marker := m[1], m[2], m[3], m[4], m[5]
	if packages.IsArchive(name) || packages.IsArchive(afterAt) {
		return packages.Spec{}, false
	}
	s := packages.Spec{
		Kind: Kind, Name: projectToInstall(name), Extras: packages.SplitList(extras),
		Version: strings.ReplaceAll(clauses, " ", ""), Marker: marker,
	}
	if afterAt != "" && afterAt != "latest" {
		s.Version = "==" + afterAt
	}
	return s, true
}

// projectToInstall normalises a name, and swaps OpenCV for its makers' build without windows.
// The usual one cannot even be imported on a server, and a sandbox has no display.
func projectToInstall(name string) string {
	project := normalize(name)
	if project == "opencv-python" || project == "opencv-contrib-python" {
		return project + "-headless"
	}
	return project
}

// normalize normalises a Python project's name as PEP 503 does.
func normalize(name string) string {
	var plain strings.Builder
	separated := false
	for _, r := range strings.ToLower(name) {
		isSeparator := r == '-' || r == '_' || r == '.'
		if !isSeparator {
			plain.WriteRune(r)
		} else if !separated {
			plain.WriteByte('-')
		}
		separated = isSeparator
	}
	return plain.String()
}

// parseRequirement reads a spec and the hashes after it.
func parseRequirement(text string) (packages.Spec, error) {
	text, options, hashed := strings.Cut(text, " --hash")
	s, err := packages.ParseSpec(Ecosystem{}, text)
	if err != nil || !hashed {
		return s, err
	}
	for option := range strings.SplitSeq(options, " --hash") {
		hash := strings.ToLower(strings.Trim(option, ` ="'`))
		algorithm, digest, _ := strings.Cut(hash, ":")
		if _, err := hex.DecodeString(digest); err != nil || digest == "" ||
			!slices.Contains([]string{"sha256", "sha384", "sha512"}, algorithm) {
			return s, packages.BadSpec("a hash must be written --hash=sha256:DIGEST, with sha256, sha384 or sha512")
		}
		s.Hashes = append(s.Hashes, hash)
	}
	if s.ExactVersion() == "" {
		return s, packages.BadSpec("%s has a --hash, so it needs an exact version: %[1]s==VERSION", s.Name)
	}
	// The hashes are those of the project that was named, and not of a build that would suit better.
	s.Name = writtenName(text)
	slices.Sort(s.Hashes)
	return s, nil
}

// writtenName gives the project that a valid requirement begins with, which parseSpec may swap for another build.
func writtenName(text string) string {
	text = strings.TrimPrefix(strings.TrimSpace(text), "pypi:")
	return normalize(text[:strings.IndexAny(text+" ", " \t[(<>=!~@;")])
}
