package registry

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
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
		switch field {
		case "registry":
			if s.scopes[prefix], err = s.locate(value); err != nil {
				return s, err
			}
		case "_authToken", "_auth", "_password":
			s.credentials = append(s.credentials, credential{host, "/" + path, npmAuthorization(values, prefix)})
		case "certfile":
			s.certFile, s.keyFile = value, cmp.Or(values[prefix+":keyfile"], value)
		}
	}
	s.proxy, s.noProxy = cmp.Or(values["https-proxy"], values["proxy"]), strings.Join(strings.Fields(values["noproxy"]), ",")
	for _, file := range []string{values["cafile"], os.Getenv("NODE_EXTRA_CA_CERTS"), os.Getenv("DENO_CERT")} {
		s.addCAFile(file)
	}
	s.caText = strings.ReplaceAll(values["ca"], `\n`, "\n")
	if values["strict-ssl"] == "false" {
		s.unverified = []string{"*"}
	}
	return s, nil
}

// npmAuthorization picks among one registry's logins as npm does.
func npmAuthorization(values map[string]string, prefix string) string {
	if token := values[prefix+":_authToken"]; token != "" {
		return "Bearer " + token
	} else if encoded := values[prefix+":_auth"]; encoded != "" {
		return "Basic " + encoded
	}
	password, _ := base64.StdEncoding.DecodeString(values[prefix+":_password"])
	return basic(values[prefix+":username"], string(password))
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
			variables[key] = expandVariables(strings.TrimSpace(value))
		}
	}
	user, err := readNpmrc(cmp.Or(variables["userconfig"], inHome(".npmrc")))
	if err != nil {
		return nil, err
	}
	maps.Copy(user, variables)
	values := map[string]string{}
	for _, file := range globalNpmrcs(user) {
		global, err := readNpmrc(file)
		if err != nil {
			return nil, err
		}
		maps.Copy(values, global)
	}
	maps.Copy(values, user)
	maps.DeleteFunc(values, func(key, value string) bool {
		return value == "null" || value == "false" && strings.HasSuffix(key, "proxy")
	})
	return values, nil
}

// globalNpmrcs gives the file that the user's settings name, or else the places of those that Node's installers make.
func globalNpmrcs(user map[string]string) []string {
	if named := user["globalconfig"]; named != "" {
		return []string{named}
	}
	files := []string{"/etc/npmrc", under(os.Getenv("APPDATA"), "npm", "etc", "npmrc")}
	if prefix := cmp.Or(user["prefix"], os.Getenv("PREFIX")); prefix != "" {
		return append(files, under(expandHome(prefix), "etc", "npmrc"))
	}
	node, _ := exec.LookPath("node")
	real, _ := filepath.EvalSymlinks(node)
	for _, program := range []string{node, real} {
		files = append(files, under(filepath.Dir(filepath.Dir(program)), "etc", "npmrc"))
	}
	return files
}

// readNpmrc puts the items of a list, written KEY[]=ITEM, on lines of one value.
func readNpmrc(file string) (map[string]string, error) {
	content, err := readText(expandHome(file))
	values := map[string]string{}
	for line := range strings.Lines(content) {
		key, value, ok := strings.Cut(line, "=")
		if key = expandVariables(iniText(key)); !ok && strings.HasPrefix(key, "[") {
			break // npm reads no setting from a section.
		}
		value = expandVariables(iniText(value))
		if list, isItem := strings.CutSuffix(key, "[]"); isItem {
			values[list] += "\n" + value
		} else if ok && key != "" {
			values[key] = value
		}
	}
	return values, err
}

// iniText takes the quotes from a key or a value, or else its comment.
func iniText(text string) string {
	text = strings.TrimSpace(text)
	if last := len(text) - 1; last > 0 && text[0] == text[last] && strings.Contains(`"'`, text[:1]) {
		plain := text[1:last]
		_ = json.Unmarshal([]byte(text), &plain) // A Windows path is no JSON string, and stays as it is.
		return plain
	}
	var plain strings.Builder
	for i := 0; i < len(text) && text[i] != '#' && text[i] != ';'; i++ {
		if text[i] == '\\' && i+1 < len(text) && strings.Contains(`\#;`, text[i+1:i+2]) {
			i++
		}
		plain.WriteByte(text[i])
	}
	return strings.TrimSpace(plain.String())
}

func expandVariables(text string) string {
	if !strings.Contains(text, "${") {
		return text
	}
	return regexp.MustCompile(`\$\{[^${}]+\}`).ReplaceAllStringFunc(text, func(name string) string { return os.Getenv(strings.Trim(name, "${}?")) })
}
