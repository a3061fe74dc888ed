package registry

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/BurntSushi/toml"

	"github.com/sandpit/sandpit/internal/text"
)

// settings are what the user has told one ecosystem's own tools. They come from
// variables and from user-wide and system-wide files, never from the current folder.
type settings struct {
	// sources are asked in order until one has the package. They hold no credentials.
	sources []*url.URL
	// scopes are npm's registries for single scopes.
	scopes map[string]*url.URL
	// links are pip's find-links: folders and pages of files.
	links []*url.URL

	credentials    []credential
	proxy, noProxy string
	// httpProxy and httpsProxy are for one scheme each, and come before proxy.
	httpProxy, httpsProxy string
	caFiles               []string
	caText                string
	certFile, keyFile     string
	// unverified are the hosts whose certificates the user has chosen not to check.
	unverified []string
}

// A credential is the Authorization header for the URLs of one host under one path.
type credential struct{ host, path, header string }

// covers compares hosts as the tools do, for which "Host:443" is "host". One that begins with a dot includes its subdomains.
func (c credential) covers(u *url.URL) bool {
	usual := map[string]string{"https": ":443", "http": ":80"}[u.Scheme]
	own, host := strings.TrimSuffix(strings.ToLower(c.host), usual), strings.TrimSuffix(strings.ToLower(u.Host), usual)
	return own == host || strings.HasPrefix(own, ".") && strings.HasSuffix("."+host, own)
}

func basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// authorization prefers the credential with the longest matching path, then the
// first for the host, as files often lie beside an index and not under it.
func (s *settings) authorization(u *url.URL) string {
	if u.Scheme != "https" && !s.plain(u.Host) {
		return ""
	}
	header, best := "", -1
	for _, c := range s.credentials {
		if !c.covers(u) {
			continue
		}
		score := 0
		if strings.HasPrefix(u.Path+"/", strings.TrimSuffix(c.path, "/")+"/") {
			score = 1 + len(c.path)
		}
		if score > best {
			header, best = c.header, score
		}
	}
	return header
}

// plain says whether the user chose to reach a host without TLS.
func (s *settings) plain(host string) bool {
	return slices.ContainsFunc(s.indexes(), func(u *url.URL) bool { return u.Scheme == "http" && u.Host == host })
}

func (s *settings) indexes() []*url.URL {
	all := slices.Concat(s.sources, s.links)
	for _, u := range s.scopes {
		all = append(all, u)
	}
	return all
}

// locate reads an index's address, and moves any credentials in it to s.
func (s *settings) locate(address string) (*url.URL, error) {
	if address = expandHome(address); filepath.IsAbs(address) {
		return fileURL(address), nil
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "file" && (u.Host == "" || u.Scheme != "https" && u.Scheme != "http") {
		// The address is not quoted, as it may hold a password.
		return nil, errors.New("an index in the package settings is neither an http(s) URL nor an absolute path")
	}
	u.Path = cmp.Or(u.Path, "/")
	if u.User != nil {
		password, _ := u.User.Password()
		s.credentials = append(s.credentials, credential{u.Host, u.Path, basic(u.User.Username(), password)})
		u.User = nil
	}
	return u, nil
}

func (s *settings) addSources(addresses ...string) error {
	for _, address := range addresses {
		u, err := s.locate(address)
		if err != nil {
			return err
		}
		s.sources = append(s.sources, u)
	}
	return nil
}

// addCAFile takes a file or a folder of them. As for npm, Node and uv, one that is absent adds nothing.
func (s *settings) addCAFile(file string) {
	file = expandHome(file)
	if info, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) {
		return
	} else if err != nil || !info.IsDir() {
		s.caFiles = append(s.caFiles, file)
		return
	}
	entries, _ := os.ReadDir(file)
	for _, entry := range entries {
		if info, err := os.Stat(filepath.Join(file, entry.Name())); err == nil && info.Mode().IsRegular() {
			s.caFiles = append(s.caFiles, filepath.Join(file, entry.Name()))
		}
	}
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

// getenv gives the first of the variables that is set.
func getenv(names ...string) string {
	for _, name := range names {
		if value := os.Getenv(name); value != "" {
			return value
		}
	}
	return ""
}

// under joins a path, or gives none when the folder is unknown.
func under(dir string, parts ...string) string {
	if !filepath.IsAbs(dir) {
		return ""
	}
	return filepath.Join(dir, filepath.Join(parts...))
}

func inHome(parts ...string) string {
	home, _ := os.UserHomeDir()
	return under(home, parts...)
}

func expandHome(path string) string {
	if rest, ok := strings.CutPrefix(filepath.ToSlash(path), "~/"); ok {
		return inHome(rest)
	}
	return path
}

// readText reads a settings file. One that is absent or another user's is empty, as it is for the tools.
func readText(file string) (string, error) {
	data, err := os.ReadFile(file)
	if file == "" || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOTDIR) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	content, err := text.Decode(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", file, err)
	}
	return content, nil
}

func readTOML(file string, into any) error {
	content, err := readText(file)
	if err != nil {
		return err
	}
	_, err = toml.Decode(content, into)
	// The parser's message may quote a secret.
	var syntax toml.ParseError
	if errors.As(err, &syntax) {
		return fmt.Errorf("%s is not valid TOML at line %d", file, syntax.Position.Line)
	} else if err != nil {
		return fmt.Errorf("%s has a setting of the wrong type", file)
	}
	return nil
}

func isTrue(value string) bool {
	return slices.Contains([]string{"1", "t", "true", "y", "yes", "on"}, strings.ToLower(value))
}
