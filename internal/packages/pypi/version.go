package pypi

import (
	"cmp"
	"regexp"
	"strings"
	"sync"

	"github.com/sandpit/sandpit/internal/packages"
)

// versionPattern has every spelling that PEP 440 accepts.
var versionPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^v?(\d+!)?(\d+(?:\.\d+)*)` +
		`(?:[-_.]?(alpha|a|beta|b|preview|pre|c|rc)[-_.]?(\d*))?` +
		`(?:-(\d+)|[-_.]?(post|rev|r)[-_.]?(\d*))?` +
		`(?:[-_.]?(dev)[-_.]?(\d*))?` +
		`(\+[a-z0-9]+(?:[-_.][a-z0-9]+)*)?$`)
})

// normalVersion gives a version's normal form, which is how uv prints it, or "" for text that is no version.
func normalVersion(text string) string {
	m := versionPattern().FindStringSubmatch(strings.ToLower(text))
	if m == nil {
		return ""
	}
	number := func(digits string) string { return cmp.Or(strings.TrimLeft(digits, "0"), "0") }
	release := strings.Split(m[2], ".")
	for i := range release {
		release[i] = number(release[i])
	}
	normal := strings.TrimPrefix(m[1], "0!") + strings.Join(release, ".")
	if m[3] != "" {
		normal += cmp.Or(map[byte]string{'a': "a", 'b': "b"}[m[3][0]], "rc") + number(m[4])
	}
	if m[5]+m[6] != "" {
		normal += ".post" + number(m[5]+m[7])
	}
	if m[8] != "" {
		normal += ".dev" + number(m[9])
	}
	return normal + strings.NewReplacer("-", ".", "_", ".").Replace(m[10])
}

var trailingZeros = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^v?([0-9!.]*?[0-9])(?:\.0)*($|[^0-9.].*|\.[a-z].*)`)
})

// plainVersion is the same for versions that are equal, such as 1.0 and 1.0.0.
func plainVersion(version string) string {
	return trailingZeros().ReplaceAllString(cmp.Or(normalVersion(version), strings.ToLower(version)), "$1$2")
}

// admitsVersion says that a version is surely in a range.
func admitsVersion(want, version string) bool {
	part := packages.Part{Contents: packages.Contents{Packages: map[string]string{"": version}}}
	return want == "=="+version || part.HasVersion(packages.Spec{Kind: Kind, Version: want})
}

// rulesOut says that a version is surely not in a range. It is sure only of plain numbers.
func rulesOut(want, version string) bool {
	isPlain := strings.Trim(want+version, "0123456789.,*<>=!~ ") == "" && !strings.Contains(want, "===")
	return isPlain && version != "" && !admitsVersion(want, version)
}
