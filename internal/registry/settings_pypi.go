package registry

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// pythonOptions are the index options of one layer: a tool's variables or one of its files.
type pythonOptions struct {
	IndexURL   string        `toml:"index-url"`
	Extra      []string      `toml:"extra-index-url"`
	Named      []pythonIndex `toml:"index"`
	FindLinks  []string      `toml:"find-links"`
	NoIndex    bool          `toml:"no-index"`
	Insecure   []trustedHost `toml:"allow-insecure-host"`
	HTTPProxy  string        `toml:"http-proxy"`
	HTTPSProxy string        `toml:"https-proxy"`
	NoProxy    []string      `toml:"no-proxy"`

	// dir is the folder of uv's file, in which its relative paths lie.
	dir string
}

// A trustedHost is HOST[:PORT]. uv also takes a URL, or a table of those parts.
type trustedHost string

func (h *trustedHost) UnmarshalTOML(value any) error {
	text := fmt.Sprint(value)
	if table, ok := value.(map[string]any); ok {
		if text = fmt.Sprint(table["host"]); table["port"] != nil {
			text += fmt.Sprint(":", table["port"])
		}
	}
	*h = trustedHost(text)
	return nil
}

func trustedHosts(list string) (hosts []trustedHost) {
	for host := range strings.FieldsSeq(list) {
		hosts = append(hosts, trustedHost(host))
	}
	return hosts
}

func (o pythonOptions) resolve(address string) string {
	if o.dir == "" || address == "" || strings.Contains(address, ":") || filepath.IsAbs(expandHome(address)) {
		return address
	}
	return filepath.Join(o.dir, address)
}

type pythonIndex struct {
	Name, URL, Format string
	Default, Explicit bool
}

// pypiSettings merges uv's and pip's settings: variables before files, and uv before pip.
func pypiSettings() (settings, error) {
	var s settings
	pip, err := pipFiles()
	if err != nil {
		return s, err
	}
	uv, err := uvFiles()
	if err != nil {
		return s, err
	}
	variable := func(key string) string { return os.Getenv("PIP_" + strings.ToUpper(strings.ReplaceAll(key, "-", "_"))) }
	inFiles := func(key string) string { return cmp.Or(pip["install."+key], pip["global."+key]) }
	either := func(key string) string { return cmp.Or(variable(key), inFiles(key)) }

	// defaults are the candidates for the last index. An empty one takes PyPI's place and supplies nothing.
	var defaults, extra, links, names []string
	noIndex := false
	for _, layer := range slices.Concat([]pythonOptions{uvVariables(), pipOptions(variable)}, uv, []pythonOptions{pipOptions(inFiles)}) {
		for _, index := range layer.Named {
			if index.Name != "" && slices.Contains(names, index.Name) {
				continue
			}
			names = append(names, index.Name)
			address := layer.resolve(index.address())
			if index.Explicit {
				address = ""
			} else if index.Format == "flat" {
				links, address = append(links, address), ""
			}
			if index.Default {
				defaults = append(defaults, address)
			} else {
				extra = append(extra, address)
			}
		}
		if layer.IndexURL != "" {
			defaults = append(defaults, layer.resolve(layer.IndexURL))
		}
		for _, address := range layer.Extra {
			extra = append(extra, layer.resolve(address))
		}
		for _, address := range layer.FindLinks {
			links = append(links, layer.resolve(address))
		}
		for _, host := range layer.Insecure {
			name, _, _ := strings.Cut(strings.TrimPrefix(string(host), "https://"), "/")
			s.unverified = append(s.unverified, name)
		}
		noIndex = noIndex || layer.NoIndex
		s.httpProxy, s.httpsProxy = cmp.Or(s.httpProxy, layer.HTTPProxy), cmp.Or(s.httpsProxy, layer.HTTPSProxy)
		s.noProxy = strings.Join(append([]string{s.noProxy}, layer.NoProxy...), ",")
	}
	if !noIndex {
		// The extra indexes come first, as in uv, so that a public package cannot shadow a private one.
		all := append(extra, append(defaults, "https://pypi.org/simple")[0])
		if err := s.addSources(slices.DeleteFunc(all, func(address string) bool { return address == "" })...); err != nil {
			return s, err
		}
	}
	for _, address := range links {
		// A relative folder belongs to a project, and Sandpit has none.
		if u, err := s.locate(address); err == nil {
			s.links = append(s.links, u)
		}
	}
	s.proxy = either("proxy")
	s.addCAFile(cmp.Or(either("cert"), getenv("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")))
	s.certFile = cmp.Or(os.Getenv("SSL_CLIENT_CERT"), either("client-cert"))
	s.keyFile = s.certFile
	return s, s.addNetrc()
}

// address adds the credentials that uv's variables give a named index.
func (i pythonIndex) address() string {
	prefix := "UV_INDEX_" + strings.NewReplacer("-", "_", ".", "_").Replace(strings.ToUpper(i.Name))
	user, password := os.Getenv(prefix+"_USERNAME"), os.Getenv(prefix+"_PASSWORD")
	u, err := url.Parse(i.URL)
	if err != nil || user+password == "" {
		return i.URL
	}
	u.User = url.UserPassword(user, password)
	return u.String()
}

func uvVariables() pythonOptions {
	options := pythonOptions{
		IndexURL:  os.Getenv("UV_INDEX_URL"),
		Extra:     strings.Fields(os.Getenv("UV_EXTRA_INDEX_URL")),
		FindLinks: strings.FieldsFunc(os.Getenv("UV_FIND_LINKS"), func(r rune) bool { return r == ',' }),
		Insecure:  trustedHosts(os.Getenv("UV_INSECURE_HOST")),
	}
	for _, variable := range []string{"UV_INDEX", "UV_DEFAULT_INDEX"} {
		for _, value := range strings.Fields(os.Getenv(variable)) {
			index := pythonIndex{URL: value, Default: variable == "UV_DEFAULT_INDEX"}
			if name, address, ok := strings.Cut(value, "="); ok && !strings.Contains(name, ":") {
				index.Name, index.URL = name, address
			}
			options.Named = append(options.Named, index)
		}
	}
	return options
}

func xdgConfig() string { return cmp.Or(os.Getenv("XDG_CONFIG_HOME"), inHome(".config")) }

func xdgSystem(parts ...string) (files []string) {
	for _, dir := range filepath.SplitList(cmp.Or(os.Getenv("XDG_CONFIG_DIRS"), "/etc/xdg")) {
		files = append(files, under(dir, parts...))
	}
	return files
}

// uvFiles gives the layers of uv's files, the strongest first.
func uvFiles() (layers []pythonOptions, err error) {
	files := []string{under(cmp.Or(os.Getenv("APPDATA"), xdgConfig()), "uv", "uv.toml")}
	// Only the first of the system's files counts.
	for _, file := range append(xdgSystem("uv", "uv.toml"), under(cmp.Or(os.Getenv("ProgramData"), "/etc"), "uv", "uv.toml")) {
		if _, err := os.Stat(file); err == nil && !isTrue(os.Getenv("UV_NO_SYSTEM_CONFIG")) {
			files = append(files, file)
			break
		}
	}
	if named := os.Getenv("UV_CONFIG_FILE"); named != "" {
		files = []string{named}
	} else if isTrue(os.Getenv("UV_NO_CONFIG")) {
		files = nil
	}
	for _, file := range files {
		var top pythonOptions
		var section struct{ Pip pythonOptions }
		if err := cmp.Or(readTOML(file, &top), readTOML(file, &section)); err != nil {
			return nil, err
		}
		top.dir, _ = filepath.Abs(filepath.Dir(file))
		section.Pip.dir = top.dir
		layers = append(layers, section.Pip, top)
	}
	return layers, nil
}

func pipOptions(get func(key string) string) pythonOptions {
	return pythonOptions{
		IndexURL:  get("index-url"),
		Extra:     strings.Fields(get("extra-index-url")),
		FindLinks: strings.Fields(get("find-links")),
		NoIndex:   isTrue(get("no-index")),
		Insecure:  trustedHosts(get("trusted-host")),
	}
}

// pipFiles gives the values in pip's files by "section.key". Later files win.
func pipFiles() (map[string]string, error) {
	named := os.Getenv("PIP_CONFIG_FILE")
	if named == os.DevNull {
		return nil, nil
	}
	files := append(xdgSystem("pip", "pip.conf"), "/etc/pip.conf", "/Library/Application Support/pip/pip.conf",
		under(os.Getenv("ProgramData"), "pip", "pip.ini"))
	if _, err := os.Stat(named); err == nil {
		files = append(files, named)
	} else {
		files = append(files, inHome(".pip", "pip.conf"), inHome("pip", "pip.ini"), under(xdgConfig(), "pip", "pip.conf"),
			inHome("Library", "Application Support", "pip", "pip.conf"), under(os.Getenv("APPDATA"), "pip", "pip.ini"))
	}
	values := map[string]string{}
	for _, file := range files {
		content, err := readText(file)
		if err != nil {
			return nil, err
		}
		parsePipFile(content, values)
	}
	return values, nil
}

// parsePipFile reads configparser's format, where a line that is indented further continues a value.
func parsePipFile(content string, values map[string]string) {
	var section, key string
	keyIndent := 0
	for line := range strings.Lines(content) {
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		line = strings.TrimSpace(line)
		switch at := strings.IndexAny(line, "=:"); {
		case line == "" || line[0] == '#' || line[0] == ';':
		case key != "" && indent > keyIndent:
			values[key] = strings.TrimSpace(values[key] + " " + line)
		case line[0] == '[':
			section, key = strings.Trim(line, "[]"), ""
		case at > 0:
			key, keyIndent = section+"."+strings.ReplaceAll(strings.ToLower(strings.TrimSpace(line[:at])), "_", "-"), indent
			values[key] = strings.TrimSpace(line[at+1:])
		}
	}
}
