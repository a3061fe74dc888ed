package gateway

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

// An Index is a place that packages come from. Its URL holds no credentials.
type Index struct {
	*url.URL
	// Ranked says that the user put it in an order, so that later indexes are not asked for what it has.
	Ranked bool
	// AbsentOn are the HTTP statuses, besides 404 and 410, that mean "no such package".
	AbsentOn []int
	// Optional says that any failure passes the question on to the next index.
	Optional bool
	// NeedsLogin says that it must not be asked without credentials.
	NeedsLogin bool
	// Flat says that it is one page or folder of files.
	Flat bool
	// Token is a login that is sent only once the index is chosen.
	Token string
	// Broken is what is wrong with the setting, in which case there is no URL.
	Broken error
}

// Address is the same for all ways to write one index's URL.
func (i Index) Address() string {
	if i.URL == nil {
		return ""
	}
	usual := map[string]string{"https": ":443", "http": ":80"}[i.Scheme]
	return i.Scheme + "://" + strings.TrimSuffix(strings.ToLower(i.Host), usual) + strings.TrimRight(i.Path, "/")
}

// Same compares addresses.
func (i Index) Same(other Index) bool { return i.Address() == other.Address() }

// Label names an index in a message. A URL's path may hold a token.
func (i Index) Label() string { return cmp.Or(i.Host, i.Path) }

// Lacks says whether the error is this index's way to say that it has no such package.
func (i Index) Lacks(err error) bool {
	fault, isFault := errors.AsType[*Fault](err)
	return errors.Is(err, ErrNotFound) || isFault && slices.Contains(i.AbsentOn, fault.Status)
}

// ParseIndex reads an address. Its error does not quote that, as it may hold a password.
func ParseIndex(setting, address string) (Index, *url.Userinfo, error) {
	if start := strings.Index(address, "${"); start >= 0 {
		name, _, _ := strings.Cut(address[start+2:], "}")
		return Index{}, nil, fmt.Errorf("%s uses ${%s}, which has no value here", setting, name)
	}
	if address = ExpandHome(address); filepath.IsAbs(address) {
		return Index{URL: FileURL(address)}, nil, nil
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "file" && !isWeb(u) {
		return Index{}, nil, fmt.Errorf("%s is neither an http(s) URL nor an absolute path", setting)
	}
	user := u.User
	u.User, u.Path = nil, cmp.Or(u.Path, "/")
	return Index{URL: u}, user, nil
}

// isWeb refuses a space, which is what a comment after the address leaves.
func isWeb(u *url.URL) bool {
	return (u.Scheme == "https" || u.Scheme == "http") && u.Host != "" && strings.TrimSpace(u.Path) == u.Path &&
		!strings.Contains(u.RawPath, " ")
}

// Distinct keeps the first of the indexes that have one address.
func Distinct(all []Index) (unique []Index) {
	for _, i := range all {
		if !slices.ContainsFunc(unique, i.Same) {
			unique = append(unique, i)
		}
	}
	return unique
}

// FileURL gives the URL of a host's path.
func FileURL(path string) *url.URL {
	return &url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
}

// LocalPath undoes FileURL.
func LocalPath(u *url.URL) string {
	if runtime.GOOS == "windows" {
		return filepath.FromSlash(strings.TrimPrefix(u.Path, "/"))
	}
	return u.Path
}

// PublicHosts are those of the index that a tool uses when it is told nothing. Tools write its
// address into projects that chose nothing, so there it stands for the operator's settings.
type PublicHosts []string

// Has says whether an index is the public one.
func (hosts PublicHosts) Has(i Index) bool {
	return slices.Contains(hosts, strings.ToLower(i.Hostname()))
}

// HasAddress says whether an address is the public index's.
func (hosts PublicHosts) HasAddress(address string) bool {
	i, _, err := ParseIndex("", address)
	return err == nil && hosts.Has(i)
}
