package npm

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/gateway"
)

// A lockCheck follows a request's lock from the wanted packages, and takes only versions, checksums
// and folders from it. The rest comes from the registry. npm would believe all of it, so a lock
// could pass any package off as an allowed one, or as one of its dependencies.
type lockCheck struct {
	in       *packages.Install
	registry *Server
	file     string
	entries  map[string]lockEntry
}

// An edge is one package's need of another.
type edge struct {
	// from is the folder of the package that has the need, or "" for the project.
	from, name, version string
	optional            bool
}

// checkLocked gives entries for npm: those of the request's lock that the wanted packages lead to, apart from taken folders.
func checkLocked(
	in *packages.Install, wanted map[string]string, taken map[string]json.RawMessage,
) (map[string]json.RawMessage, error) {
	lock, checked := settingsOf(in.Query).lock, map[string]json.RawMessage{}
	entries, err := lock.entries()
	if len(entries) == 0 {
		return checked, err
	}
	server, err := in.Gateway.Server(Kind.Name)
	if err != nil {
		return checked, in.Failed(err)
	}
	c := lockCheck{in, server.(*Server), lock.name, entries}
	var edges []edge
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		edges = append(edges, edge{name: name})
	}
	for seen := map[string]bool{}; len(edges) > 0; {
		var folders []string
		var reached []edge
		for _, e := range edges {
			if folder := c.folderFor(e); folder != "" && !seen[folder] && taken[folder] == nil {
				seen[folder], folders, reached = true, append(folders, folder), append(reached, e)
			}
		}
		described := make([]map[string]json.RawMessage, len(folders))
		var group errgroup.Group
		group.SetLimit(16)
		for i, folder := range folders {
			group.Go(func() (err error) {
				described[i], err = c.describe(folder, reached[i].optional)
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return checked, err
		}
		edges = nil
		for i, fields := range described {
			if fields != nil {
				checked[folders[i]] = packages.Encode(fields)
				edges = append(edges, edgesOf(folders[i], fields)...)
			}
		}
	}
	return checked, nil
}

// folderFor finds a package as Node would. It is "" where the lock lacks it or has another in its place.
func (c lockCheck) folderFor(e edge) string {
	target, isAlias := aliasTarget(e.version)
	if !isAlias {
		target = e.name
	}
	for parent := e.from; ; parent = parent[:max(0, strings.LastIndex(parent, "/node_modules/"))] {
		folder := strings.TrimPrefix(parent+"/node_modules/"+e.name, "/")
		if entry, ok := c.entries[folder]; ok && cmp.Or(entry.Name, e.name) == target {
			return folder
		} else if ok || parent == "" {
			return ""
		}
	}
}

// describe gives a folder's entry for npm, or nil for an optional package that cannot be had.
func (c lockCheck) describe(folder string, optional bool) (map[string]json.RawMessage, error) {
	entry := c.entries[folder]
	name := cmp.Or(entry.Name, packageIn(folder))
	if s, ok := ParsePackage(name); !ok || s.Name != name {
		return nil, nil
	} else if err := c.checkSource(name, entry); err != nil {
		return nil, err
	}
	whole, err := c.registry.Package(c.in.Ctx, name)
	if err != nil && !errors.Is(err, gateway.ErrNotFound) {
		return nil, c.in.Failed(err)
	}
	label := name + "@" + entry.Version
	switch absent := err != nil || whole.Versions[entry.Version] == nil; {
	case entry.Version == "":
		return nil, packages.BadSpec("%s gives no version for %s; make the file again with npm install", c.file, name)
	case absent && optional:
		return nil, nil
	case absent:
		return nil, packages.Failure("cannot install %s, which %s asks for: the registry has no such version", label, c.file)
	case c.registry.Admitted(name, whole).Versions[entry.Version] == nil:
		return nil, packages.Failure("cannot install %s, which %s asks for: %s", label, c.file, c.in.Gateway.Withheld(name))
	}
	listed, file := whole.Versions[entry.Version], whole.tarballs[entry.Version]
	if !agrees(entry.Integrity, file.checksums()) {
		return nil, packages.Failure("the registry's %s does not match its integrity in %s; check the registry and that file",
			label, c.file)
	}
	fields := map[string]json.RawMessage{
		"version": packages.Encode(entry.Version), "resolved": packages.Encode(file.URL),
		"integrity": packages.Encode(cmp.Or(entry.Integrity, strings.Join(file.checksums(), " "))),
	}
	if name != packageIn(folder) {
		fields["name"] = packages.Encode(name)
	}
	const copied = "dependencies optionalDependencies peerDependencies peerDependenciesMeta acceptDependencies " +
		"bundleDependencies bin engines os cpu libc hasInstallScript _hasShrinkwrap"
	for key := range strings.FieldsSeq(copied) {
		if listed[key] != nil {
			fields[strings.TrimPrefix(key, "_")] = listed[key]
		}
	}
	return fields, nil
}

// checkSource refuses an entry that the operator's registry cannot stand in for.
func (c lockCheck) checkSource(name string, entry lockEntry) error {
	resolved, _ := entry.Resolved.(string)
	if resolved == "" && !entry.Link && !isLocation(entry.Version) {
		return nil
	}
	from, err := url.Parse(resolved)
	if err != nil || entry.Link || isLocation(entry.Version) || from.Scheme != "https" && from.Scheme != "http" {
		return packages.BadSpec("%s takes %s from outside a registry; %s", c.file, name, packages.OnlyIndexes)
	}
	// A lock that was made inside a run has the gateway's name.
	isPublic := slices.Contains([]string{public[0], "registry.yarnpkg.com", Host}, from.Hostname())
	if own := c.registry.registryOf(name); isPublic || own.URL != nil && strings.EqualFold(own.Host, from.Host) {
		return nil
	}
	// For a mirror's file, the checksum shows that the operator's registry has the same one.
	if !strings.Contains(from.Path, name+"/-/") || !strings.HasSuffix(from.Path, path.Base(name)+"-"+entry.Version+".tgz") {
		return packages.BadSpec("%s takes %s from a URL on %s; %s", c.file, name, from.Host, packages.OnlyIndexes)
	} else if entry.Integrity == "" {
		return packages.BadSpec("%s takes %s, with no integrity, from a registry on %s that the operator has not configured "+
			"for it; make the file again with npm install", c.file, name, from.Host)
	}
	return nil
}

// checksums gives the registry's, each as ALGORITHM-BASE64.
func (t tarball) checksums() []string {
	all := strings.Fields(t.Integrity)
	if digest, err := hex.DecodeString(t.SHA1); err == nil && len(digest) > 0 {
		all = append(all, "sha1-"+base64.StdEncoding.EncodeToString(digest))
	}
	return all
}

// agrees is false where a lock's integrity is sure to fail, or is in a form that npm would pass over.
// npm checks the file itself, by the strongest algorithm.
func agrees(integrity string, listed []string) bool {
	for _, algorithm := range []string{"sha512-", "sha384-", "sha256-", "sha1-"} {
		uses := func(checksum string) bool { return strings.HasPrefix(checksum, algorithm) }
		if own := strings.Fields(integrity); slices.ContainsFunc(own, uses) {
			matches := func(checksum string) bool { return uses(checksum) && slices.Contains(own, checksum) }
			return !slices.ContainsFunc(listed, uses) || slices.ContainsFunc(listed, matches)
		}
	}
	return integrity == ""
}

// edgesOf gives a package's needs, apart from those that its own archive holds.
func edgesOf(folder string, fields map[string]json.RawMessage) (edges []edge) {
	var bundled []string
	_ = json.Unmarshal(fields["bundleDependencies"], &bundled) // What is malformed names no package.
	// An optional dependency is listed among the others too.
	for _, key := range []string{"optionalDependencies", "dependencies", "peerDependencies"} {
		var needs map[string]string
		_ = json.Unmarshal(fields[key], &needs)
		for _, name := range slices.Sorted(maps.Keys(needs)) {
			if !slices.Contains(bundled, name) {
				edges = append(edges, edge{folder, name, needs[name], key == "optionalDependencies"})
			}
		}
	}
	return edges
}
