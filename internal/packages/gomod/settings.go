package gomod

import (
	"cmp"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/gateway"
)

// settings are what the go command has been told. Sources are its proxies.
type settings struct {
	gateway.Settings
	// env tells the go command where the proxies are, what to check and what to keep private.
	env []string
	// private are the patterns of the modules that no proxy may be asked for.
	private string
	// unchecked are the patterns of the modules that the checksum database is not asked about.
	unchecked string
	// sumdbName is what proxies know the checksum database as. It is empty if they are not to be asked.
	sumdbName string
	// sumdb is the checksum database's own address, for proxies that do not relay it.
	sumdb gateway.Index
}

func settingsOf(q packages.Query) *settings { return q.Settings.(*settings) }

func (Ecosystem) ReadSettings(h *gateway.Host) (packages.Settings, error) {
	s, err := readSettings(h)
	return &s, err
}

func (Ecosystem) ReadsVariable(name string) bool {
	return gateway.MatchesVariable("GOENV GOPROXY GOSUMDB GONOSUMDB GOPRIVATE GONOPROXY GOAUTH", name)
}

func (s *settings) Key() string { return s.Digest(gateway.KeyParts{Env: s.env}) }

// With adds nothing: no file of a Go project says where modules come from.
func (s *settings) With(packages.Project) (packages.Settings, error) { return s, nil }

func (*settings) SameFor(iter.Seq[string], packages.Settings) bool { return true }

// goValues gives what "go env" would, without starting it.
func goValues(h *gateway.Host) (func(name string) string, error) {
	config, _ := os.UserConfigDir()
	user := cmp.Or(os.Getenv("GOENV"), gateway.Under(config, "go", "env"))
	if user == "off" {
		user = ""
	}
	values := map[string]string{}
	for _, file := range []string{gateway.Under(h.Root, "go.env"), user} {
		content, err := h.Text(file)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(content) {
			name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
			values[name] = cmp.Or(value, values[name])
		}
	}
	return func(name string) string { return cmp.Or(os.Getenv(name), values[name]) }, nil
}

func readSettings(h *gateway.Host) (settings, error) {
	const public = "https://proxy.golang.org"
	var s settings
	get, err := goValues(h)
	if err != nil {
		return s, err
	}
	list := cmp.Or(get("GOPROXY"), public)
	if strings.TrimSpace(list) == "off" {
		list, s.Offline = public, "GOPROXY=off"
	}
	if err := s.addProxies(list); err != nil {
		return s, err
	}
	// A private proxy may answer 404 to a stranger, and the next one would then be asked.
	if auth := get("GOAUTH"); auth != "" && auth != "netrc" && auth != "off" && len(s.Sources) > 1 {
		return s, errors.New("GOAUTH names a command, and Sandpit runs none; put the proxy's login in .netrc and unset GOAUTH")
	}
	if err := s.addDatabase(get("GOSUMDB")); err != nil {
		return s, err
	}
	for _, variable := range []string{"GOPRIVATE", "GONOPROXY", "GONOSUMDB"} {
		s.env = append(s.env, variable+"="+get(variable))
	}
	s.private = cmp.Or(get("GONOPROXY"), get("GOPRIVATE"))
	s.unchecked = cmp.Or(get("GONOSUMDB"), get("GOPRIVATE"))
	s.Netrc, s.CAFiles = get("GOAUTH") != "off", []string{os.Getenv("SSL_CERT_FILE")}
	return s, nil
}

// addDatabase reads GOSUMDB: a name or a key, and an address that, if it is given, is asked in place of the proxies.
func (s *settings) addDatabase(setting string) (err error) {
	switch setting = strings.TrimSpace(setting); setting {
	case "off":
		s.env = append(s.env, "GOSUMDB=off")
		return nil
	case "":
		setting = "sum.golang.org"
	case "sum.golang.google.cn":
		setting = "sum.golang.org https://sum.golang.google.cn"
	}
	fields := strings.Fields(setting)
	if len(fields) == 1 {
		s.sumdbName, _, _ = strings.Cut(setting, "+")
		fields = append(fields, "https://"+s.sumdbName)
	}
	s.env = append(s.env, "GOSUMDB="+fields[0]+" "+gatewayAddress+"sumdb")
	s.sumdb, err = s.Locate("GOSUMDB", fields[1])
	return err
}

// addProxies reads GOPROXY. After a comma the next proxy is asked for what one lacks, and after "|" on any failure.
// The go command gets a list of the same form, since it looks for all of an import's modules on one proxy before the next.
func (s *settings) addProxies(list string) error {
	relayed := ""
	for list != "" {
		end := strings.IndexAny(list+",", ",|")
		address, optional := strings.TrimSpace(list[:end]), strings.HasPrefix(list[end:], "|")
		list = list[min(end+1, len(list)):]
		if address == "direct" || address == "off" {
			break
		} else if address == "" {
			continue
		}
		if strings.ContainsAny(address, ".:/") && !strings.Contains(address, ":/") && !filepath.IsAbs(address) {
			address = "https://" + address
		}
		source, err := s.Locate("a proxy in GOPROXY", address)
		if err != nil {
			return err
		}
		source.Optional = optional
		relayed += gatewayAddress + strconv.Itoa(len(s.Sources)) + map[bool]string{false: ",", true: "|"}[optional]
		s.Sources = append(s.Sources, source)
	}
	if len(s.Sources) == 0 {
		return errors.New("GOPROXY names no module proxy, and Sandpit fetches nothing from version control; " +
			"set GOPROXY to a proxy's URL")
	}
	s.env = append(s.env, "GOPROXY="+relayed)
	return nil
}
