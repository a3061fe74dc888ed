package registry

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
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
			values[name] = value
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
		return s, errors.New("Sandpit runs no GOAUTH command; put the proxy's login in .netrc and unset GOAUTH")
	}
	database := strings.Fields(cmp.Or(strings.TrimSpace(get("GOSUMDB")), "sum.golang.org"))
	name, _, _ := strings.Cut(database[0], "+")
	s.goEnv = []string{"GOSUMDB=" + database[0]}
	if name == "sum.golang.google.cn" {
		s.goEnv[0] = "GOSUMDB=sum.golang.org"
	}
	for _, variable := range []string{"GOPRIVATE", "GONOPROXY", "GONOSUMDB"} {
		s.goEnv = append(s.goEnv, variable+"="+get(variable))
	}
	s.private = cmp.Or(get("GONOPROXY"), get("GOPRIVATE"))
	s.netrc, s.caFiles = true, []string{os.Getenv("SSL_CERT_FILE")}
	s.sumdb, err = s.locate("GOSUMDB", append(database, "https://"+name)[1])
	return s, err
}

// addProxies reads GOPROXY. After a comma the next proxy is asked for what one lacks, and after "|" on any failure.
func (s *settings) addProxies(list string) error {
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
		s.sources = append(s.sources, source)
	}
	if len(s.sources) == 0 {
		return errors.New("GOPROXY names no module proxy, and Sandpit fetches nothing from version control; " +
			"set GOPROXY to a proxy's URL")
	}
	return nil
}
