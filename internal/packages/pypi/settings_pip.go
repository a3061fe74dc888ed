package pypi

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages/gateway"
)

// pipKeys are the options of pip's that are read. Each also has a variable.
const pipKeys = `index-url pypi-url extra-index-url find-links no-index trusted-host proxy cert client-cert
	constraint require-hashes uploaded-prior-to pre only-final no-binary only-binary prefer-binary build-constraint`

// pipValues gives the options that "pip install" would take from its variables, and from its files.
func pipValues(h *gateway.Host) (variables, files map[string]string, err error) {
	variables = map[string]string{}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "PIP_") {
			variables[pipKey(name[len("PIP_"):])] = value
		}
	}
	names, err := pipFiles(h)
	if err != nil {
		return nil, nil, err
	}
	global, install := map[string]string{}, map[string]string{}
	for _, name := range names {
		content, err := h.Text(name)
		if err != nil {
			return nil, nil, err
		}
		sections, err := parsePipFile(content)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", name, err)
		}
		maps.Copy(global, sections["global"])
		maps.Copy(install, sections["install"])
	}
	return merged(variables), merged(global, install), nil
}

func pipKey(name string) string {
	key := strings.TrimPrefix(strings.ReplaceAll(strings.ToLower(name), "_", "-"), "--")
	return strings.Replace(key, "pypi-url", "index-url", 1)
}

// merged lets later layers win. To pip an empty value is none.
func merged(layers ...map[string]string) map[string]string {
	all := map[string]string{}
	for _, layer := range layers {
		for key := range strings.FieldsSeq(pipKeys) {
			all[key] = cmp.Or(layer[key], all[key])
		}
	}
	return all
}

// pipFiles gives the places of pip's files, the weakest first.
func pipFiles(h *gateway.Host) ([]string, error) {
	named := os.Getenv("PIP_CONFIG_FILE")
	if named == os.DevNull {
		return nil, nil
	}
	base := "pip.conf"
	system := append(xdgSystem("pip", base), "/etc/pip.conf")
	user := []string{gateway.InHome(".pip", base), gateway.Under(xdgConfig(), "pip", base)}
	switch runtime.GOOS {
	case "darwin":
		system = append(system, "/Library/Application Support/pip/pip.conf", "/opt/homebrew/share/pip/pip.conf")
		user = append(user, gateway.InHome("Library", "Application Support", "pip", base))
	case "windows":
		base = "pip.ini"
		system = []string{gateway.Under(os.Getenv("ProgramData"), "pip", base)}
		user = []string{gateway.InHome("pip", base), gateway.Under(os.Getenv("APPDATA"), "pip", base)}
	}
	if found, _ := h.Exists(named); found {
		user = nil
	}
	// The interpreter has a file of its own, and so has a virtual environment that the user's pip runs in.
	onPath := append(gateway.Prefixes("python3"), "")[0]
	var site []string
	for _, prefix := range []string{h.Root, onPath, os.Getenv("VIRTUAL_ENV")} {
		file := gateway.Under(prefix, base)
		if found, _ := h.Exists(file); found && h.Writable != nil && h.Writable(file) {
			return nil, fmt.Errorf("%s lies in a writable mount, where a program could have chosen its index; "+
				"move its settings to your own pip.conf", file)
		}
		site = append(site, file)
	}
	return slices.Concat(system, user, site, []string{named}), nil
}

// parsePipFile reads configparser's format, where a line that is indented further continues a value.
func parsePipFile(content string) (map[string]map[string]string, error) {
	sections := map[string]map[string]string{}
	var section map[string]string
	key, keyIndent, number := "", 0, 0
	for line := range strings.Lines(content) {
		number++
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		line = strings.TrimSpace(line)
		header, _, closed := strings.Cut(line, "]")
		switch at := strings.IndexAny(line, "=:"); {
		case line == "" || line[0] == '#' || line[0] == ';':
		case key != "" && indent > keyIndent:
			section[key] = strings.TrimSpace(section[key] + " " + withoutComment(line))
		case line[0] == '[' && closed:
			if sections[header[1:]] == nil {
				sections[header[1:]] = map[string]string{}
			}
			section, key = sections[header[1:]], ""
		case section == nil:
			return nil, fmt.Errorf("line %d comes before any section, such as [global]", number)
		case at <= 0:
			return nil, fmt.Errorf("line %d is not KEY = VALUE", number)
		default:
			key, keyIndent = pipKey(strings.TrimSpace(line[:at])), indent
			if _, repeated := section[key]; repeated {
				return nil, fmt.Errorf("line %d sets an option a second time", number)
			}
			section[key] = withoutComment(line[at+1:])
		}
	}
	for _, section := range sections {
		for key, value := range sections["DEFAULT"] {
			if _, own := section[key]; !own {
				section[key] = value
			}
		}
	}
	return sections, nil
}

// withoutComment drops a remark after a value. pip takes it for more addresses, which lead nowhere.
func withoutComment(value string) string {
	for _, mark := range []string{" #", "\t#", " ;", "\t;"} {
		value, _, _ = strings.Cut(value, mark)
	}
	return strings.TrimSpace(value)
}

func pipIndexes(values map[string]string) settingsLayer {
	return settingsLayer{
		from: "pip's settings", pip: true,
		IndexURL:  values["index-url"],
		Extra:     strings.Fields(values["extra-index-url"]),
		FindLinks: strings.Fields(values["find-links"]),
		Insecure:  trustedHosts(values["trusted-host"]),
	}
}

// pipRules gives the options that name no index.
func pipRules(h *gateway.Host, values map[string]string) (settingsLayer, error) {
	layer := settingsLayer{from: "pip's settings", pip: true}
	for _, key := range []string{"no-index", "require-hashes", "pre", "prefer-binary"} {
		if on, err := parseSwitch("pip's "+key, values[key]); err != nil {
			return layer, err
		} else if on {
			layer.setPipOption("--"+key, "")
		}
	}
	for _, key := range []string{"only-final", "no-binary", "only-binary"} {
		if values[key] != "" {
			layer.setPipOption("--"+key, values[key])
		}
	}
	err := cmp.Or(layer.include(h, "pip's constraint", roleConstraint, values["constraint"]),
		layer.include(h, "pip's build-constraint", roleBuildConstraint, values["build-constraint"]))
	return layer, err
}

func (s *settings) addPipAge(values map[string]string) error {
	limit, err := gateway.ParseCutoff("uploaded-prior-to", values["uploaded-prior-to"], startOfDay)
	s.AddAge(gateway.AgeRule{All: limit})
	return err
}

// setPipOption takes an option that a requirements file may have. It is false for one that it does not know.
func (layer *settingsLayer) setPipOption(option, value string) bool {
	switch option {
	case "--index-url", "--pypi-url":
		layer.IndexURL = value
	case "--extra-index-url":
		layer.Extra = append(layer.Extra, value)
	case "--find-links":
		layer.FindLinks = append(layer.FindLinks, value)
	case "--no-index":
		layer.NoIndex = true
	case "--require-hashes":
		layer.RequireHashes = true
	case "--pre":
		layer.Prerelease = "allow"
	case "--only-final":
		if value != ":none:" {
			layer.Prerelease = "disallow"
		}
	case "--no-binary":
		if value != ":none:" {
			layer.NoBinaryPackage = append(layer.NoBinaryPackage, strings.Fields(strings.ReplaceAll(value, ",", " "))...)
		}
	case "--only-binary":
		layer.OnlyBinary = append(layer.OnlyBinary, strings.Fields(strings.ReplaceAll(value, ",", " "))...)
	case "--prefer-binary":
		layer.preferBinary = true
	case "--trusted-host":
		// Only the operator can waive a certificate.
	default:
		return false
	}
	return true
}

// addLines takes the lines of a requirements file, but for the packages that it wants.
func (layer *settingsLayer) addLines(lines []requirement) error {
	for _, line := range lines {
		if line.Operator = !layer.request; !strings.HasPrefix(line.Role, "-") {
			layer.lines = append(layer.lines, line)
		} else if !layer.setPipOption(line.Role, line.Text) {
			return fmt.Errorf("%s: Sandpit cannot honour the option %.40s; remove it", line.Place, line.Role)
		}
	}
	return nil
}

// checkOption refuses an option in a requirements file that Sandpit does not have.
func checkOption(line requirement) error { return new(settingsLayer).addLines([]requirement{line}) }

// include reads the operator's files of constraints or the like.
func (layer *settingsLayer) include(h *gateway.Host, setting, role, files string) error {
	for file := range strings.FieldsSeq(files) {
		lines, err := readRequirements(filepath.ToSlash(gateway.ExpandHome(file)), role, func(name string) (string, error) {
			if local, ok := strings.CutPrefix(name, "file://"); ok {
				return h.Required(local)
			} else if strings.Contains(name, "://") {
				return "", errors.New("a URL is not fetched; download the file and name the copy")
			}
			return h.Required(filepath.FromSlash(name))
		})
		if err == nil {
			err = layer.addLines(lines)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", setting, err)
		}
	}
	return nil
}
