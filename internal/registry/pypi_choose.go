package registry

import (
	"context"
	"errors"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
)

// A Pin is what an install wants of one project: any of these versions, and any of these hashes, each "ALGORITHM:DIGEST".
type Pin struct{ Versions, Hashes []string }

// An offer is what one index has under a project's name.
type offer struct {
	from  index
	files []File
	// published is when the project first came out, or zero if the index does not say.
	published time.Time
}

func newOffer(from index, files []File) offer {
	dates := make([]time.Time, len(files))
	for i, file := range files {
		dates[i] = parseTime(file.Uploaded, time.UTC)
	}
	return offer{from, files, earliest(dates)}
}

// choose decides whose project a name means. The highest version never decides, since anyone can publish a 99.0.
func (p *PyPI) choose(ctx context.Context, project string) (offer, error) {
	if reason := p.whyBarred(project); reason != "" {
		return offer{}, refuse("%s cannot come from an index: %s", project, reason)
	}
	sources, links := p.sources, p.links
	if pinned, ok := p.pinned[project]; ok && pinned.flat {
		sources, links = nil, []index{pinned}
	} else if ok {
		sources, links = []index{pinned}, nil
	}
	linked, err := p.linked(ctx, links, project)
	if err != nil {
		return offer{}, err
	}
	if p.offline != "" && len(linked) > 0 {
		return offer{files: linked}, nil
	}
	offers, err := p.offers(ctx, sources, project)
	if err != nil {
		return offer{}, err
	}
	pin := p.pins[project]
	var chosen offer
	if len(offers) > 0 {
		if chosen, err = p.settle(ctx, project, offers, pin); err != nil {
			return offer{}, err
		}
	}
	switch {
	case len(linked) == 0 && len(offers) == 0:
		return offer{}, ErrNotFound
	case len(linked) == 0:
		return chosen, nil
	case len(pin.Versions) > 0 && !slices.ContainsFunc(linked, func(f File) bool { return pin.hasVersion(f) && !f.isForeign() }):
		return append(narrowed([]offer{chosen}, pin.hasVersion), offer{})[0], nil
	case len(shared(linked, chosen.files)) > 0:
		// The find-links were downloaded from the index, so they are the same project.
		isLinked := func(f File) bool { return slices.ContainsFunc(linked, func(l File) bool { return l.Name == f.Name }) }
		return offer{files: slices.Concat(linked, slices.DeleteFunc(chosen.files, isLinked))}, nil
	}
	if len(chosen.files) > 0 && len(pin.Versions) > 0 {
		p.withheld.Store(project, "the find-links have that version of "+project+", so an index's files of it are not used")
	} else if len(chosen.files) > 0 {
		p.withheld.Store(project, "the find-links have "+project+", so an index's version of it must be pinned with ==")
	}
	return offer{files: linked}, nil
}

// offers asks the indexes. A ranked one that knows the name ends the search, and PyPI is asked only if no other does.
func (p *PyPI) offers(ctx context.Context, sources []index, project string) (offers []offer, err error) {
	known := false
	for _, source := range sources {
		if source.public() && known {
			break
		}
		files, err := p.ask(ctx, source, project)
		if source.lacks(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		if known = true; len(files) > 0 {
			offers = append(offers, newOffer(source, files))
		}
		if source.ranked {
			break
		}
	}
	return offers, nil
}

func (p *PyPI) ask(ctx context.Context, source index, project string) ([]File, error) {
	if source.needsLogin && p.authorization(source.URL) == "" {
		return nil, refuse(`the index %s has authenticate = "always", and Sandpit has no login for it; `+
			"give one in its URL, in uv's variables or in .netrc", source.label())
	}
	if source.Scheme == "file" {
		if _, err := os.Stat(localPath(source.URL)); err != nil {
			return nil, &Fault{Host: source.label(), Reason: errors.Unwrap(err).Error()}
		}
	}
	return p.list(ctx, source, source.JoinPath(project+"/"))
}

// settle makes one offer of several. Of mirrors it keeps the files that all have, so that none can add a version alone.
func (p *PyPI) settle(ctx context.Context, project string, offers []offer, pin Pin) (offer, error) {
	if len(offers) == 1 {
		return offers[0], nil
	}
	if len(pin.Versions) > 0 {
		if offers = narrowed(offers, pin.hasVersion); len(offers) == 0 {
			return offer{}, nil
		}
		if err := p.addHashes(ctx, offers, pin); err != nil {
			return offer{}, err
		}
	}
	if matching := narrowed(offers, pin.hasHash); len(matching) > 0 {
		return matching[0], nil
	}
	chosen := offers[0]
	for _, other := range offers[1:] {
		common, err := p.common(ctx, chosen.files, other.files)
		if err != nil {
			return offer{}, err
		}
		if len(common) == 0 {
			return offer{}, refuse("the indexes %s and %s offer different projects named %s; to choose, pin a version "+
				"that only one has (%[3]s==VERSION) or a --hash in requirements.txt, name the index in a script block's "+
				"[tool.uv.sources], or have the operator put one first with UV_INDEX", chosen.from.label(), other.from.label(), project)
		}
		if len(common) < max(len(chosen.files), len(other.files)) {
			p.withheld.Store(project, "a version of "+project+" that not all of its indexes have must be pinned with ==")
		}
		chosen.files = common
	}
	return chosen, nil
}

// addHashes lets a pin's hashes choose between indexes that list none.
func (p *PyPI) addHashes(ctx context.Context, offers []offer, pin Pin) error {
	for _, o := range offers {
		for i, file := range o.files {
			if len(pin.Hashes) == 0 || len(file.Hashes) > 0 {
				continue
			}
			sum, err := p.sha256(ctx, file.source)
			if err != nil {
				return err
			}
			o.files[i].Hashes = map[string]string{"sha256": sum}
		}
	}
	return nil
}

// isForeign says that the file is a wheel for Windows or macOS, and Sandpit runs on neither.
func (f File) isForeign() bool {
	platform := f.Name[strings.LastIndex(f.Name, "-")+1:]
	return runtime.GOOS == "linux" && strings.HasSuffix(platform, ".whl") &&
		(strings.HasPrefix(platform, "win") || strings.HasPrefix(platform, "macosx"))
}

// narrowed gives the offers that have files that pass, with only those files.
func narrowed(offers []offer, passes func(File) bool) (kept []offer) {
	for _, o := range offers {
		if o.files = slices.DeleteFunc(slices.Clone(o.files), func(f File) bool { return !passes(f) }); len(o.files) > 0 {
			kept = append(kept, o)
		}
	}
	return kept
}

// common gives the files that two indexes both have. Where they list no hashes to compare, one file's content decides.
func (p *PyPI) common(ctx context.Context, ours, theirs []File) ([]File, error) {
	if files := shared(ours, theirs); len(files) > 0 {
		return files, nil
	}
	var files []File
	var pair [2]File
	byName := named(theirs)
	for _, file := range ours {
		if twin, ok := byName[file.Name]; ok {
			if _, comparable := sameHash(file, twin); comparable {
				return nil, nil
			}
			files, pair = append(files, file), [2]File{file, twin}
		}
	}
	if len(files) == 0 {
		return nil, nil
	}
	var sums [2]string
	for i, file := range pair {
		var err error
		if sums[i], err = p.sha256(ctx, file.source); err != nil {
			return nil, err
		}
	}
	if sums[0] != sums[1] {
		return nil, nil
	}
	return files, nil
}

// shared gives the files that are listed on both sides with one hash. It is empty if any name has two contents.
func shared(ours, theirs []File) (files []File) {
	byName := named(theirs)
	for _, file := range ours {
		if same, comparable := sameHash(file, byName[file.Name]); same {
			files = append(files, file)
		} else if comparable {
			return nil
		}
	}
	return files
}

func named(files []File) map[string]File {
	byName := make(map[string]File, len(files))
	for _, file := range files {
		byName[file.Name] = file
	}
	return byName
}

func sameHash(a, b File) (same, comparable bool) {
	for algorithm, digest := range a.Hashes {
		if other, ok := b.Hashes[algorithm]; ok {
			if comparable = true; !strings.EqualFold(digest, other) {
				return false, true
			}
		}
	}
	return comparable, comparable
}

func (pin Pin) hasHash(file File) bool {
	for algorithm, digest := range file.Hashes {
		if slices.Contains(pin.Hashes, strings.ToLower(algorithm+":"+digest)) {
			return true
		}
	}
	return false
}

// hasVersion compares as PEP 440's == does: 1.0 is 1.0.0, and also 1.0+cpu.
func (pin Pin) hasVersion(file File) bool {
	_, version := file.release()
	full := plainVersion(version)
	public, _, _ := strings.Cut(full, "+")
	return slices.ContainsFunc(pin.Versions, func(v string) bool { return plainVersion(v) == full || plainVersion(v) == public })
}

var trailingZeros = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^v?([0-9!.]*?[0-9])(?:\.0)*($|[^0-9.].*|\.[a-z].*)`) })

func plainVersion(version string) string {
	return trailingZeros().ReplaceAllString(strings.ToLower(version), "$1$2")
}
