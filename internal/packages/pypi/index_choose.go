package pypi

import (
	"context"
	"errors"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/sandpit/sandpit/internal/packages/gateway"
)

// A listing is what one index has under a project's name.
type listing struct {
	from  gateway.Index
	files []indexFile
	// published is when the project first came out, or zero if the index does not say.
	published time.Time
}

func newListing(from gateway.Index, files []indexFile) listing {
	dates := make([]time.Time, len(files))
	for i, file := range files {
		dates[i] = gateway.ParseTime(file.Uploaded, time.UTC)
	}
	return listing{from, files, gateway.Earliest(dates)}
}

// choose decides whose project a name means. The highest version never decides, since anyone can publish a 99.0.
func (p *server) choose(ctx context.Context, project string) (listing, error) {
	if reason := p.WhyBarred(project); reason != "" {
		return listing{}, gateway.Refuse("%s cannot come from an index: %s", project, reason)
	}
	sources, links := p.Sources, p.Links
	if pinned, ok := p.Named[project]; ok && pinned.Flat {
		sources, links = nil, []gateway.Index{pinned}
	} else if ok {
		sources, links = []gateway.Index{pinned}, nil
	}
	linked, err := p.linked(ctx, links, project)
	if err != nil {
		return listing{}, err
	}
	if p.Offline != "" && len(linked) > 0 {
		return listing{files: linked}, nil
	}
	listings, err := p.listings(ctx, sources, project)
	if err != nil {
		return listing{}, err
	}
	pin := p.pins[project]
	var chosen listing
	if len(listings) > 0 {
		if chosen, err = p.reconcile(ctx, project, listings, pin); err != nil {
			return listing{}, err
		}
	}
	meetsPin := func(f indexFile) bool { return pin.hasVersion(f) && !f.isForeign() }
	switch {
	case len(linked) == 0 && len(listings) == 0:
		return listing{}, gateway.ErrNotFound
	case len(linked) == 0:
		return chosen, nil
	case len(pin.Versions) > 0 && !slices.ContainsFunc(linked, meetsPin):
		return append(filterListings([]listing{chosen}, pin.hasVersion), listing{})[0], nil
	case len(sharedFiles(linked, chosen.files)) > 0:
		// The find-links were downloaded from the index, so they are the same project.
		isLinked := func(f indexFile) bool {
			return slices.ContainsFunc(linked, func(l indexFile) bool { return l.Name == f.Name })
		}
		return listing{files: slices.Concat(linked, slices.DeleteFunc(chosen.files, isLinked))}, nil
	}
	if len(chosen.files) > 0 && len(pin.Versions) > 0 {
		p.Withhold(project, "the find-links have that version of "+project+", so an index's files of it are not used")
	} else if len(chosen.files) > 0 {
		p.Withhold(project, "the find-links have "+project+", so an index's version of it must be pinned with ==")
	}
	return listing{files: linked}, nil
}

// listings asks the indexes. A ranked one that knows the name ends the search, and PyPI is asked only if no other does.
func (p *server) listings(ctx context.Context, sources []gateway.Index, project string) (listings []listing, err error) {
	known := false
	for _, source := range sources {
		if public.Has(source) && known {
			break
		}
		files, err := p.ask(ctx, source, project)
		if source.Lacks(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		if known = true; len(files) > 0 {
			listings = append(listings, newListing(source, files))
		}
		if source.Ranked {
			break
		}
	}
	return listings, nil
}

func (p *server) ask(ctx context.Context, source gateway.Index, project string) ([]indexFile, error) {
	if source.NeedsLogin && p.Authorization(source.URL) == "" {
		return nil, gateway.Refuse(`the index %s has authenticate = "always", and Sandpit has no login for it; `+
			"give one in its URL, in uv's variables or in .netrc", source.Label())
	}
	if source.Scheme == "file" {
		if _, err := os.Stat(gateway.LocalPath(source.URL)); err != nil {
			return nil, &gateway.Fault{Host: source.Label(), Reason: errors.Unwrap(err).Error()}
		}
	}
	return p.list(ctx, source, source.JoinPath(project+"/"))
}

// reconcile makes one listing of several. Of mirrors it keeps the files that all have, so that none can add a version alone.
func (p *server) reconcile(ctx context.Context, project string, listings []listing, pin versionPin) (listing, error) {
	if len(listings) == 1 {
		return listings[0], nil
	}
	if len(pin.Versions) > 0 {
		if listings = filterListings(listings, pin.hasVersion); len(listings) == 0 {
			return listing{}, nil
		}
		if err := p.addHashes(ctx, listings, pin); err != nil {
			return listing{}, err
		}
	}
	if matching := filterListings(listings, pin.hasHash); len(matching) > 0 {
		return matching[0], nil
	}
	chosen := listings[0]
	for _, other := range listings[1:] {
		common, err := p.common(ctx, chosen.files, other.files)
		if err != nil {
			return listing{}, err
		}
		if len(common) == 0 {
			return listing{}, gateway.Refuse("the indexes %s and %s offer different projects named %s; to choose, pin a version "+
				"that only one has (%[3]s==VERSION) or a --hash in requirements.txt, name the index in a script block's "+
				"[tool.uv.sources], or have the operator put one first with UV_INDEX",
				chosen.from.Label(), other.from.Label(), project)
		}
		if len(common) < max(len(chosen.files), len(other.files)) {
			p.Withhold(project, "a version of "+project+" that not all of its indexes have must be pinned with ==")
		}
		chosen.files = common
	}
	return chosen, nil
}

// addHashes lets a pin's hashes choose between indexes that list none.
func (p *server) addHashes(ctx context.Context, listings []listing, pin versionPin) error {
	for _, each := range listings {
		for i, file := range each.files {
			if len(pin.Hashes) == 0 || len(file.Hashes) > 0 {
				continue
			}
			sum, err := p.SHA256(ctx, file.source)
			if err != nil {
				return err
			}
			each.files[i].Hashes = map[string]string{"sha256": sum}
		}
	}
	return nil
}

// isForeign says that the file is a wheel for Windows or macOS, and Sandpit runs on neither.
func (f indexFile) isForeign() bool {
	platform := f.Name[strings.LastIndex(f.Name, "-")+1:]
	return runtime.GOOS == "linux" && strings.HasSuffix(platform, ".whl") &&
		(strings.HasPrefix(platform, "win") || strings.HasPrefix(platform, "macosx"))
}

// filterListings gives the listings that have files that pass, with only those files.
func filterListings(listings []listing, passes func(indexFile) bool) (passing []listing) {
	for _, each := range listings {
		each.files = slices.DeleteFunc(slices.Clone(each.files), func(f indexFile) bool { return !passes(f) })
		if len(each.files) > 0 {
			passing = append(passing, each)
		}
	}
	return passing
}

// common gives the files that two indexes both have. Where they list no hashes to compare, one file's content decides.
func (p *server) common(ctx context.Context, ours, theirs []indexFile) ([]indexFile, error) {
	if files := sharedFiles(ours, theirs); len(files) > 0 {
		return files, nil
	}
	var files []indexFile
	var pair [2]indexFile
	byName := byFileName(theirs)
	for _, file := range ours {
		if twin, ok := byName[file.Name]; ok {
			if _, comparable := sameHash(file, twin); comparable {
				return nil, nil
			}
			files, pair = append(files, file), [2]indexFile{file, twin}
		}
	}
	if len(files) == 0 {
		return nil, nil
	}
	var sums [2]string
	for i, file := range pair {
		var err error
		if sums[i], err = p.SHA256(ctx, file.source); err != nil {
			return nil, err
		}
	}
	if sums[0] != sums[1] {
		return nil, nil
	}
	return files, nil
}

// sharedFiles gives the files that are listed on both sides with one hash. It is empty if any name has two contents.
func sharedFiles(ours, theirs []indexFile) (files []indexFile) {
	byName := byFileName(theirs)
	for _, file := range ours {
		if same, comparable := sameHash(file, byName[file.Name]); same {
			files = append(files, file)
		} else if comparable {
			return nil
		}
	}
	return files
}

func byFileName(files []indexFile) map[string]indexFile {
	byName := make(map[string]indexFile, len(files))
	for _, file := range files {
		byName[file.Name] = file
	}
	return byName
}

func sameHash(a, b indexFile) (same, comparable bool) {
	for algorithm, digest := range a.Hashes {
		if other, ok := b.Hashes[algorithm]; ok {
			if comparable = true; !strings.EqualFold(digest, other) {
				return false, true
			}
		}
	}
	return comparable, comparable
}
