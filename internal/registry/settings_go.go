package registry

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// goValues gives what "go env" would, without starting it.
func goValues(h *host) (func(name string) string, error) {
	config, _ := os.UserConfigDir()
	user := cmp.Or(os.Getenv("GOENV"), under(config, "go", "env"))
	if user == "off" {
		user = ""
	}
	values := map[string]string{}
	for _, file := range []string{under(h.root, "go.env"), user} {
		content, err := h.text(file)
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

func goSettings(h *host) (settings, error) {
	const public = "https://proxy.golang.org"
	var s settings
	get, err := goValues(h)
	if err != nil {
		return s, err
	}
	list := cmp.Or(get("GOPROXY"), public)
	if strings.TrimSpace(list) == "off" {
		list, s.offline = public, "GOPROXY=off"
	}
	if err := s.addProxies(list); err != nil {
		return s, err
	}
	// A private proxy may answer 404 to a stranger, and the next one would then be asked.
	if auth := get("GOAUTH"); auth != "" && auth != "netrc" && auth != "off" && len(s.sources) > 1 {
		return s, errors.New("GOAUTH names a command, and Sandpit runs none; put the proxy's login in .netrc and unset GOAUTH")
	}
	if err := s.addDatabase(get("GOSUMDB")); err != nil {
		return s, err
	}
	for _, variable := range []string{"GOPRIVATE", "GONOPROXY", "GONOSUMDB"} {
		s.goEnv = append(s.goEnv, variable+"="+get(variable))
	}
	s.private = cmp.Or(get("GONOPROXY"), get("GOPRIVATE"))
	s.netrc, s.caFiles = get("GOAUTH") != "off", []string{os.Getenv("SSL_CERT_FILE")}
	return s, nil
}

// addDatabase reads GOSUMDB: a name or a key, and an address that, if it is given, is asked in place of the proxies.
func (s *settings) addDatabase(setting string) (err error) {
	switch setting = strings.TrimSpace(setting); setting {
	case "off":
		s.goEnv = append(s.goEnv, "GOSUMDB=off")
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
	s.goEnv = append(s.goEnv, "GOSUMDB="+fields[0]+" "+GoAddress+"sumdb")
	s.sumdb, err = s.locate("GOSUMDB", fields[1])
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
		source, err := s.locate("a proxy in GOPROXY", address)
		if err != nil {
			return err
		}
		source.optional = optional
		relayed += GoAddress + strconv.Itoa(len(s.sources)) + map[bool]string{false: ",", true: "|"}[optional]
		s.sources = append(s.sources, source)
	}
	if len(s.sources) == 0 {
		return errors.New("GOPROXY names no module proxy, and Sandpit fetches nothing from version control; " +
			"set GOPROXY to a proxy's URL")
	}
	s.goEnv = append(s.goEnv, "GOPROXY="+relayed)
	return nil
}
