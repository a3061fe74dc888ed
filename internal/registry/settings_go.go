package registry

import (
	"cmp"
	"errors"
	"os"
	"strings"
)

// goValues gives what "go env" would, without starting it.
func goValues() (func(name string) string, error) {
	config, _ := os.UserConfigDir()
	file := cmp.Or(os.Getenv("GOENV"), under(config, "go", "env"))
	if file == "off" {
		file = ""
	}
	content, err := readText(file)
	values := map[string]string{}
	for line := range strings.Lines(content) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		values[name] = value
	}
	return func(name string) string { return cmp.Or(os.Getenv(name), values[name]) }, err
}

func goSettings() (settings, error) {
	var s settings
	get, err := goValues()
	if err != nil {
		return s, err
	}
	list := cmp.Or(get("GOPROXY"), "https://proxy.golang.org")
	for _, address := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == '|' || r == ' ' }) {
		if address == "direct" || address == "off" {
			break
		}
		if !strings.Contains(address, ":/") {
			address = "https://" + address
		}
		if err := s.addSources(address); err != nil {
			return s, err
		}
	}
	if len(s.sources) == 0 {
		return s, errors.New("GOPROXY names no module proxy, and Sandpit fetches nothing from version control; set GOPROXY to a proxy's URL")
	}
	s.addCAFile(os.Getenv("SSL_CERT_FILE"))
	return s, s.addNetrc()
}
