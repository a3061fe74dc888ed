package maven

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/gateway"
)

const listingFile = "maven-metadata.xml"

// metadata lists an artifact's versions, or the plugins of a group whose folder has the same path.
type metadata struct {
	XMLName  xml.Name `xml:"metadata"`
	Latest   value    `xml:"versioning>latest,omitempty"`
	Release  value    `xml:"versioning>release,omitempty"`
	Versions []value  `xml:"versioning>versions>version"`
	Plugins  []struct {
		Prefix   value `xml:"prefix"`
		Artifact value `xml:"artifactId"`
	} `xml:"plugins>plugin"`
}

// listingAt gives the name whose metadata is at a path.
func listingAt(path string) (name string, ok bool) {
	folder, isListing := strings.CutSuffix(path, "/"+listingFile)
	name, ok = nameOf(strings.Split(folder, "/"))
	return name, ok && isListing && !isSnapshot(folder)
}

// Has gives ErrNotFound unless some repository lists versions of the artifact.
func (m *server) Has(ctx context.Context, name string) error {
	for _, source := range m.Sources {
		if _, err := m.page(ctx, source, folderOf(name)+"/"+listingFile); !errors.Is(err, gateway.ErrNotFound) {
			return err
		}
	}
	return gateway.ErrNotFound
}

// metadata merges the repositories' lists, as Maven does, and keeps the releases that the age rules let in.
func (m *server) metadata(ctx context.Context, name string) (all metadata, err error) {
	err = gateway.ErrNotFound
	for _, source := range m.Sources {
		page, failure := m.page(ctx, source, folderOf(name)+"/"+listingFile)
		var listed metadata
		if errors.Is(failure, gateway.ErrNotFound) {
			continue
		} else if failure != nil {
			return all, failure
		} else if decodeXML(page.Body, &listed) != nil {
			return all, page.Malformed()
		}
		if listed.Versions, err = m.admitted(ctx, source, name, listed.Versions); err != nil {
			return all, err
		}
		if len(listed.Versions) > 0 && !slices.Contains(listed.Versions, listed.Release) {
			listed.Release = listed.Versions[len(listed.Versions)-1]
		}
		if len(listed.Versions) > 0 {
			all.Release = cmp.Or(all.Release, listed.Release)
		}
		all.Versions, all.Plugins = append(all.Versions, listed.Versions...), append(all.Plugins, listed.Plugins...)
	}
	all.Latest = all.Release
	return all, err
}

// admitted asks for each version's date where there is an age rule, since the list has none.
func (m *server) admitted(ctx context.Context, source gateway.Index, name string, versions []value) ([]value, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for i, version := range versions {
		if !isRelease(string(version)) {
			versions[i] = ""
			continue
		}
		group.Go(func() error {
			err := m.admit(ctx, source, pomOf(name, string(version)))
			if errors.Is(err, errTooNew) || errors.Is(err, gateway.ErrNotFound) {
				versions[i], err = "", nil
			}
			return err
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(versions, func(v value) bool { return v == "" }), err
}

func (m *server) listing(ctx context.Context, name string) ([]byte, error) {
	all, err := m.metadata(ctx, name)
	if err != nil {
		return nil, err
	}
	return xml.Marshal(all)
}

var versionPatterns = sync.OnceValues(func() (numbers, early *regexp.Regexp) {
	return regexp.MustCompile(`^\d+(\.\d+)*`),
		regexp.MustCompile(`(?i)(^|[^a-z])(alpha|beta|milestone|rc|cr|ea|pre|preview|dev|snap|snapshot|[abm]\d+)($|[^a-z])`)
})

// newest chooses for a dependency that has no version. A repository's own "release" is often a beta.
func (m *server) newest(ctx context.Context, name string) (string, error) {
	all, err := m.metadata(ctx, name)
	if err != nil {
		return "", err
	} else if len(all.Versions) == 0 {
		if cutoff := gateway.Strictest(m.Ages, name, m.Sources[0]); !cutoff.Off() {
			return "", gateway.Refusal(cutoff.Explain(name, false))
		}
		return "", gateway.Refuse("the package index lists no release of %s", name)
	}
	numbers, early := versionPatterns()
	rank := func(v value) (score int) {
		if !early.MatchString(string(v)) {
			score += 2
		}
		// Some projects began with dates for versions, such as 20040616.
		if first, _, _ := strings.Cut(numbers.FindString(string(v)), "."); len(first) < 8 {
			score++
		}
		return score
	}
	// Of equals, such as 33.0-android and 33.0-jre, the last in the list wins.
	slices.Reverse(all.Versions)
	return string(slices.MaxFunc(all.Versions, func(a, b value) int {
		return cmp.Or(rank(a)-rank(b), packages.CompareVersions(numbers.FindString(string(a)), numbers.FindString(string(b))))
	})), nil
}
