package registry

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// An index is a place that packages come from. Its URL holds no credentials.
type index struct {
	*url.URL
	// ranked says that the user put it in an order, so that later indexes are not asked for what it has.
	ranked bool
	// absentOn are the HTTP statuses, besides 404 and 410, that mean "no such package".
	absentOn []int
	// optional says that any failure passes the question on to the next index.
	optional bool
	// needsLogin says that it must not be asked without credentials.
	needsLogin bool
	// flat says that it is one page or folder of files.
	flat bool
	// token is Cargo's for this registry.
	token string
	// broken is what is wrong with the setting, in which case there is no URL.
	broken error
}

// address is the same for all ways to write one index's URL.
func (i index) address() string {
	if i.URL == nil {
		return ""
	}
	usual := map[string]string{"https": ":443", "http": ":80"}[i.Scheme]
	return i.Scheme + "://" + strings.TrimSuffix(strings.ToLower(i.Host), usual) + strings.TrimRight(i.Path, "/")
}

func (i index) same(other index) bool { return i.address() == other.address() }

// public says whether it is the index that its tool uses when told nothing.
func (i index) public() bool {
	return slices.Contains([]string{"pypi.org", "www.pypi.org", "pypi.python.org", "registry.npmjs.org", "index.crates.io"},
		strings.ToLower(i.Hostname()))
}

// label names an index in a message. A URL's path may hold a token.
func (i index) label() string { return cmp.Or(i.Host, i.Path) }

// lacks says whether the error is this index's way to say that it has no such package.
func (i index) lacks(err error) bool {
	fault, isFault := errors.AsType[*Fault](err)
	return errors.Is(err, ErrNotFound) || isFault && slices.Contains(i.absentOn, fault.Status)
}

// parseIndex reads an address. Its error does not quote that, as it may hold a password.
func parseIndex(setting, address string) (index, *url.Userinfo, error) {
	if start := strings.Index(address, "${"); start >= 0 {
		name, _, _ := strings.Cut(address[start+2:], "}")
		return index{}, nil, fmt.Errorf("%s uses ${%s}, which has no value here", setting, name)
	}
	if address = expandHome(address); filepath.IsAbs(address) {
		return index{URL: fileURL(address)}, nil, nil
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "file" && !isWeb(u) {
		return index{}, nil, fmt.Errorf("%s is neither an http(s) URL nor an absolute path", setting)
	}
	user := u.User
	u.User, u.Path = nil, cmp.Or(u.Path, "/")
	return index{URL: u}, user, nil
}

// isWeb refuses a space, which is what a comment after the address leaves.
func isWeb(u *url.URL) bool {
	return (u.Scheme == "https" || u.Scheme == "http") && u.Host != "" && strings.TrimSpace(u.Path) == u.Path &&
		!strings.Contains(u.RawPath, " ")
}

// locate reads an address of the operator's, and moves any credentials in it to s.
func (s *settings) locate(setting, address string) (index, error) {
	i, user, err := parseIndex(setting, address)
	if err != nil {
		return i, err
	}
	if user != nil {
		password, _ := user.Password()
		s.credentials = append(s.credentials, credential{i.Host, i.Path, basic(user.Username(), password)})
	}
	s.known = append(s.known, i)
	return i, nil
}

// configured gives the operator's index at an address that a request names. The request's own credentials are not used.
func (s *settings) configured(setting, address string) (index, error) {
	i, _, err := parseIndex(setting, withoutLogin(address))
	if err != nil {
		return i, err
	}
	if at := slices.IndexFunc(s.known, i.same); at >= 0 {
		return s.known[at], nil
	}
	return i, fmt.Errorf("%s names an index on %s that the operator has not configured; "+
		"remove it, or have the operator add it to this host's package settings", setting, i.label())
}

// withoutLogin works on the text, since a login such as "me:${TOKEN}" is not valid in a URL.
func withoutLogin(address string) string {
	scheme, rest, isURL := strings.Cut(address, "://")
	authority, _, _ := strings.Cut(rest, "/")
	if !isURL {
		return address
	}
	return scheme + "://" + rest[strings.LastIndex(authority, "@")+1:]
}

// isPublic says whether an address is a public index's. Tools write it into
// projects that chose nothing, so there it stands for the operator's settings.
func isPublic(address string) bool {
	i, _, err := parseIndex("", address)
	return err == nil && i.public()
}

// distinct keeps the first of the indexes that have one address.
func distinct(all []index) (kept []index) {
	for _, i := range all {
		if !slices.ContainsFunc(kept, i.same) {
			kept = append(kept, i)
		}
	}
	return kept
}

func fileURL(path string) *url.URL {
	return &url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
}

func localPath(u *url.URL) string {
	if runtime.GOOS == "windows" {
		return filepath.FromSlash(strings.TrimPrefix(u.Path, "/"))
	}
	return u.Path
}
