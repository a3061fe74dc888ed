package npm

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/gateway"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/toolchain"
)

var _ packages.Mirrored = Ecosystem{}

func (Ecosystem) Managers() []string { return []string{"npm", "npx", "pnpm", "yarn"} }
func (Ecosystem) Tools() []string    { return nil }

// PublicHosts has Yarn's name for the registry too.
func (Ecosystem) PublicHosts() []string { return []string{public[0], "registry.yarnpkg.com"} }

// Configure writes the user's .npmrc, which a project's own overrides. A project that names
// another registry so fails, and does not get the packages of those names from the operator's.
func (Ecosystem) Configure(_ packages.Settings, access packages.Access) []sandbox.File {
	lines := []string{"registry=" + access.Index, "audit=false", "fund=false", "update-notifier=false"}
	if proxy, err := url.Parse(access.Proxy); err == nil && proxy.User != nil {
		password, _ := proxy.User.Password()
		lines = append(lines, "//"+proxy.Host+"/:_authToken="+password)
	}
	if access.Prefix != "" {
		lines = append(lines, "prefix="+access.Prefix)
	}
	if access.Offline {
		// Whatever names the public registry then works too. There is nobody else to mistake the gateway for.
		lines = append(lines, "https-proxy="+access.Proxy, "noproxy=127.0.0.1", "strict-ssl=false")
	}
	npmrc := sandbox.File{Path: ".npmrc", Data: []byte(strings.Join(lines, "\n") + "\n")}
	return append(headersForAddons(access.Toolchain), npmrc)
}

// headersForAddons puts Node's own headers where node-gyp would keep those that it downloads. npm warns of the setting "nodedir".
func headersForAddons(node *toolchain.Toolchain) []sandbox.File {
	if node.Root == "" || NodeDir(node) == "" {
		return nil
	}
	folder := ".cache/node-gyp/" + node.Version
	return []sandbox.File{
		{Path: folder + "/include", Data: []byte(path.Join(NodeDir(node), "include")), Link: true},
		// node-gyp downloads them again if this is lower than its own number for the folder's layout.
		{Path: folder + "/installVersion", Data: []byte("999\n")},
	}
}

// ReadsAtRoot knows a tarball. For one that no lock file gives an address, npm takes only the host from its registry's.
func (Ecosystem) ReadsAtRoot(path string) bool {
	r, ok := (*Server)(nil).Parse(path)
	return ok && r.File != ""
}

// Parse reads NAME and NAME/-/NAME-VERSION.tgz, where the second name has no scope.
func (*Server) Parse(file string) (r gateway.Request, ok bool) {
	name, tarball, isFile := strings.Cut(file, "/-/")
	if s, ok := ParsePackage(name); !ok || s.Name != name {
		return r, false
	}
	if r.Package = name; !isFile {
		return r, true
	}
	r.File = path.Base(tarball)
	r.Version, ok = strings.CutPrefix(strings.TrimSuffix(r.File, ".tgz"), path.Base(name)+"-")
	return r, ok
}

// Listing gives tarballs the public registry's addresses, which go into lock files. npm takes them to mean its own registry.
func (n *Server) Listing(ctx context.Context, r gateway.Request) (gateway.Listing, error) {
	whole, err := n.Package(ctx, r.Package)
	if err != nil {
		return gateway.Listing{}, err
	}
	p := n.Admitted(r.Package, whole)
	for version, fields := range p.Versions {
		t := p.tarballs[version]
		t.URL = "https://" + public[0] + "/" + r.Package + "/-/" + path.Base(r.Package) + "-" + version + ".tgz"
		p.Versions[version] = maps.Clone(fields)
		p.Versions[version]["dist"] = packages.Encode(t)
	}
	return gateway.Listing{Type: "application/json", Body: packages.Encode(p)}, nil
}

func (n *Server) Locate(ctx context.Context, r gateway.Request) (gateway.File, error) {
	p, err := n.Package(ctx, r.Package)
	if err != nil || n.Admitted(r.Package, p).Versions[r.Version] == nil {
		return gateway.File{}, cmp.Or(err, gateway.ErrNotFound)
	}
	return p.tarballs[r.Version].file(), nil
}

// file takes the SHA-1 only where there is no SHA-512, as for the oldest packages.
func (t tarball) file() gateway.File {
	for integrity := range strings.FieldsSeq(t.Integrity) {
		if encoded, ok := strings.CutPrefix(integrity, "sha512-"); ok {
			digest, _ := base64.StdEncoding.DecodeString(encoded)
			return gateway.File{URL: t.source, Algorithm: "sha512", Digest: hex.EncodeToString(digest)}
		}
	}
	return gateway.File{URL: t.source, Algorithm: "sha1", Digest: t.SHA1}
}

// Dependencies gives those of all the package's versions, since npm reads them before it says which it has chosen.
func (n *Server) Dependencies(ctx context.Context, name, _ string) ([]string, error) {
	p, err := n.abbreviated(ctx, name)
	if err != nil {
		return nil, err
	}
	names := map[string]bool{}
	for _, fields := range p.Versions {
		for _, field := range []string{"dependencies", "optionalDependencies", "peerDependencies"} {
			var ranges map[string]string
			_ = json.Unmarshal(fields[field], &ranges) // Most versions lack most fields.
			for name, wanted := range ranges {
				if alias, ok := ParsePackage(strings.TrimPrefix(wanted, "npm:")); ok && strings.HasPrefix(wanted, "npm:") {
					name = alias.Name
				}
				names[name] = true
			}
		}
	}
	return slices.Collect(maps.Keys(names)), nil
}
