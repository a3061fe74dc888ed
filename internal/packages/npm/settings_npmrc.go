package npm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages/gateway"
)

// npmLayers gives the values in npm's own .npmrc, the global one, the user's and the variables: the weakest first.
func npmLayers(h *gateway.Host) ([]map[string]string, error) {
	variables := map[string]string{}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		const prefix = "npm_config_"
		if strings.HasPrefix(strings.ToLower(name), prefix) && value != "" {
			key := name[len(prefix):]
			if !strings.HasPrefix(key, "//") {
				key = strings.ReplaceAll(strings.ToLower(key), "_", "-")
			}
			variables[key] = expand(h, strings.TrimSpace(value))
		}
	}
	var builtin map[string]string
	var err error
	if npm := gateway.Prefixes("npm"); npm != nil {
		if builtin, err = readNpmrc(h, gateway.Under(npm[1], "npmrc")); err != nil {
			return nil, err
		}
	}
	user, err := readNpmrc(h, cmp.Or(variables["userconfig"], builtin["userconfig"], gateway.InHome(".npmrc")))
	if err != nil {
		return nil, err
	}
	layers := []map[string]string{builtin}
	for _, file := range globalNpmrcs(h, func(key string) string { return cmp.Or(variables[key], user[key], builtin[key]) }) {
		global, err := readNpmrc(h, file)
		if err != nil {
			return nil, err
		}
		layers = append(layers, global)
	}
	return append(layers, user, variables), nil
}

// globalNpmrcs gives the file that the settings name, or else the places of those that Node's installers make.
func globalNpmrcs(h *gateway.Host, get func(key string) string) []string {
	if named := get("globalconfig"); named != "" {
		return []string{named}
	}
	files := []string{"/etc/npmrc", gateway.Under(os.Getenv("APPDATA"), "npm", "etc", "npmrc")}
	if prefix := cmp.Or(get("prefix"), os.Getenv("PREFIX")); prefix != "" {
		return append(files, filepath.Join(prefix, "etc", "npmrc"))
	}
	for _, prefix := range append(gateway.Prefixes("node"), h.Root) {
		files = append(files, gateway.Under(prefix, "etc", "npmrc"))
	}
	return slices.Compact(files)
}

func readNpmrc(h *gateway.Host, file string) (map[string]string, error) {
	if strings.Contains(file, "${") {
		return nil, fmt.Errorf("npm's settings file %s is named by a variable that is not set", file)
	}
	content, err := h.Text(gateway.ExpandHome(file))
	return parseNpmrc(content, func(text string) string { return expand(h, text) }), err
}

// parseNpmrc puts the items of a list, written KEY[]=ITEM, on lines of one value.
func parseNpmrc(content string, expand func(string) string) map[string]string {
	values := map[string]string{}
	for line := range strings.Lines(content) {
		if strings.HasPrefix(line, "[") && strings.Index(line, "]") == len(strings.TrimSpace(line))-1 {
			break // npm reads no setting from a section.
		}
		key, value, hasValue := strings.Cut(line, "=")
		if key, value = expand(iniText(key)), expand(iniText(value)); !hasValue {
			value = "true"
		}
		if list, isItem := strings.CutSuffix(key, "[]"); isItem {
			values[list] += "\n" + value
		} else if key != "" {
			values[key] = value
		}
	}
	return values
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

// expand fills in ${NAME}. As in npm, one that is not set stays as it is, unless it is written ${NAME?}.
func expand(h *gateway.Host, text string) string {
	if !strings.Contains(text, "${") {
		return text
	}
	return regexp.MustCompile(`\$\{[^${}]+\}`).ReplaceAllStringFunc(text, func(reference string) string {
		name, optional := strings.CutSuffix(strings.Trim(reference, "${}"), "?")
		h.Variables = append(h.Variables, name)
		if value, set := os.LookupEnv(name); set || optional {
			return value
		}
		return reference
	})
}
