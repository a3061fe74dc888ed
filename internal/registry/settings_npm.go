package registry

import (
	"cmp"
	"encoding/base64"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

func npmSettings() (settings, error) {
	s := settings{scopes: map[string]*url.URL{}}
	values, err := npmValues()
	if err != nil {
		return s, err
	}
	if err := s.addSources(cmp.Or(values["registry"], "https://registry.npmjs.org")); err != nil {
		return s, err
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		value, at := values[key], strings.LastIndex(key, ":")
		if at < 0 || value == "" {
			continue
		}
		prefix, field := key[:at], key[at+1:]
		host, path, _ := strings.Cut(strings.TrimPrefix(prefix, "//"), "/")
		add := func(header string) { s.credentials = append(s.credentials, credential{host, "/" + path, header}) }
		switch field {
		case "registry":
			if s.scopes[prefix], err = s.locate(value); err != nil {
				return s, err
			}
		case "_authToken":
			add("Bearer " + value)
		case "_auth":
			add("Basic " + value)
		case "_password":
			password, _ := base64.StdEncoding.DecodeString(value)
			add(basic(values[prefix+":username"], string(password)))
		case "certfile":
			s.certFile, s.keyFile = value, cmp.Or(values[prefix+":keyfile"], value)
		}
	}
	s.proxy, s.noProxy = cmp.Or(values["https-proxy"], values["proxy"]), values["noproxy"]
	s.addCAFile(values["cafile"])
	s.addCAFile(getenv("NODE_EXTRA_CA_CERTS", "DENO_CERT"))
	s.caText = strings.ReplaceAll(values["ca"]+values["ca[]"], `\n`, "\n")
	if values["strict-ssl"] == "false" {
		s.unverified = []string{"*"}
	}
	return s, nil
}

// npmValues merges the global .npmrc, the user's and the variables.
func npmValues() (map[string]string, error) {
	variables := map[string]string{}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		const prefix = "npm_config_"
		if strings.HasPrefix(strings.ToLower(name), prefix) && value != "" {
			key := name[len(prefix):]
			if !strings.HasPrefix(key, "//") {
				key = strings.ReplaceAll(strings.ToLower(key), "_", "-")
			}
			variables[key] = value
		}
	}
	files := []string{"/etc/npmrc", under(os.Getenv("APPDATA"), "npm", "etc", "npmrc")}
	if node, err := exec.LookPath("node"); err == nil {
		files = append(files, under(filepath.Dir(filepath.Dir(node)), "etc", "npmrc"))
	}
	if named := variables["globalconfig"]; named != "" {
		files = []string{named}
	}
	values := map[string]string{}
	for _, file := range append(files, cmp.Or(variables["userconfig"], inHome(".npmrc"))) {
		content, err := readText(file)
		if err != nil {
			return nil, err
		}
		parseNpmrc(content, values)
	}
	maps.Copy(values, variables)
	return values, nil
}

func parseNpmrc(content string, values map[string]string) {
	if content == "" {
		return
	}
	reference := regexp.MustCompile(`\$\{[^${}]+\}`)
	expand := func(text string) string {
		return reference.ReplaceAllStringFunc(text, func(name string) string { return os.Getenv(strings.Trim(name, "${}?")) })
	}
	for line := range strings.Lines(content) {
		key, value, ok := strings.Cut(line, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		if !ok || key == "" || key[0] == '#' || key[0] == ';' {
			continue
		}
		if unquoted := strings.Trim(value, `"'`); unquoted != value {
			value = unquoted
		} else if at := strings.IndexAny(value, "#;"); at >= 0 {
			value = strings.TrimSpace(value[:at])
		}
		switch {
		case value == "null" || value == "false" && strings.HasSuffix(key, "proxy"):
			delete(values, key)
		case strings.HasSuffix(key, "[]"):
			values[key] += expand(value) + "\n"
		default:
			values[expand(key)] = expand(value)
		}
	}
}

// denoSettings serve JSR and URL imports.
func denoSettings() (settings, error) {
	var s settings
	s.addCAFile(getenv("DENO_CERT", "SSL_CERT_FILE"))
	for _, entry := range strings.Split(os.Getenv("DENO_AUTH_TOKENS"), ";") {
		if at := strings.LastIndex(entry, "@"); at > 0 {
			header := "Bearer " + entry[:at]
			if user, password, ok := strings.Cut(entry[:at], ":"); ok {
				header = basic(user, password)
			}
			s.credentials = append(s.credentials, credential{host: entry[at+1:], header: header})
		}
	}
	err := s.addSources(cmp.Or(os.Getenv("JSR_URL"), "https://jsr.io"))
	return s, err
}
