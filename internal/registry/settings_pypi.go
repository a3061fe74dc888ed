package registry

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// PythonRules are the settings that uv applies when it chooses versions.
type PythonRules struct {
	// Requirements are constraints, overrides and exclusions.
	Requirements []Requirement
	// RequireHashes is the setting that wants a hash for every package, if any.
	RequireHashes string
	// Resolution and Prerelease are values of uv's options of those names.
	Resolution, Prerelease string
}

func (r PythonRules) key() []string {
	parts := []string{fmt.Sprint(r.RequireHashes != ""), r.Resolution, r.Prerelease}
	for _, line := range r.Requirements {
		parts = append(parts, line.Role, line.Text)
	}
	return parts
}

// pypiSettings merges uv's and pip's settings: variables before files, and uv before pip.
func pypiSettings(h *host) (settings, error) {
	var s settings
	variables, files, err := pipValues(h)
	if err != nil {
		return s, err
	}
	uv, err := uvLayers(h)
	if err != nil {
		return s, err
	}
	either := merged(files, variables)
	// A pip variable replaces the file's value, also where that is a list.
	maps.DeleteFunc(files, func(key, _ string) bool { return variables[key] != "" })
	pip, err := pipRules(h, either)
	if err != nil {
		return s, err
	}
	if err := cmp.Or(s.addPythonRules(append(slices.Clip(uv), pip)), s.addUVAges(uv), s.addPipAge(either)); err != nil {
		return s, err
	}
	// An index in a file of constraints counts as one on pip's command line, which is stronger than a variable.
	layers := slices.Concat(uv[:1], []pythonOptions{pip, pipIndexes(variables)}, uv[1:], []pythonOptions{pipIndexes(files)})
	if err := s.addPythonIndexes(layers); err != nil {
		return s, err
	}
	for _, layer := range layers {
		for _, host := range layer.Insecure {
			name, _, _ := strings.Cut(strings.TrimPrefix(string(host), "https://"), "/")
			s.unverified = append(s.unverified, name)
		}
		s.httpProxy, s.httpsProxy = cmp.Or(s.httpProxy, layer.HTTPProxy), cmp.Or(s.httpsProxy, layer.HTTPSProxy)
		s.noProxy = strings.Join(append([]string{s.noProxy}, layer.NoProxy...), ",")
	}
	s.netrc, s.proxy = true, either["proxy"]
	s.caFiles = []string{cmp.Or(either["cert"], getenv("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"))}
	s.certFile = cmp.Or(os.Getenv("SSL_CLIENT_CERT"), either["client-cert"])
	s.keyFile = s.certFile
	return s, nil
}

// addPythonIndexes takes the layers with the strongest first.
func (s *settings) addPythonIndexes(layers []pythonOptions) error {
	if slices.ContainsFunc(layers, func(o pythonOptions) bool { return o.NoIndex }) {
		layers = onlyLinks(layers)
	} else {
		layers = append(slices.Clip(layers), pythonOptions{IndexURL: "https://pypi.org/simple", fallback: true})
	}
	strategy := first(layers, func(o pythonOptions) string { return o.Strategy })
	var extra, last []index
	var names []string
	// defaults says whether pip, and whether uv, has been given its default index.
	defaults := map[bool]bool{}
	for _, layer := range layers {
		for _, named := range layer.indexes() {
			if named.Name != "" && slices.Contains(names, named.Name) || layer.fallback && len(defaults) > 0 {
				continue
			}
			names = append(names, named.Name)
			i, err := s.locatePython(layer, named)
			if err != nil {
				return err
			}
			// That one tool's default is PyPI does not send it the names of the other's private index.
			yields := len(last) == 1 && last[0].public() && !defaults[layer.pip]
			switch {
			case named.Explicit, named.Default && len(defaults) > 0 && !yields:
			case i.flat:
				s.links = append(s.links, i)
			case named.Default:
				last = append(last, i)
			default:
				// pip has no order among its indexes, and this strategy of uv's gives up its own.
				i.ranked = !layer.pip && strategy != "unsafe-best-match"
				extra = append(extra, i)
			}
			if named.Default {
				defaults[layer.pip] = true
			}
		}
	}
	s.sources = inOrder(append(extra, last...))
	return nil
}

// onlyLinks drops the indexes that no-index turns off.
func onlyLinks(layers []pythonOptions) []pythonOptions {
	layers = slices.Clone(layers)
	for i, layer := range layers {
		layers[i].IndexURL, layers[i].Extra = "", nil
		layers[i].Named = slices.DeleteFunc(slices.Clone(layer.Named), func(n pythonIndex) bool { return n.Format != "flat" })
	}
	return layers
}

// inOrder puts the ranked indexes first and PyPI last, so that a stranger's project cannot shadow a private one.
func inOrder(all []index) []index {
	place := func(i index) int {
		switch {
		case i.public():
			return 2
		case i.ranked:
			return 0
		}
		return 1
	}
	slices.SortStableFunc(all, func(a, b index) int { return cmp.Compare(place(a), place(b)) })
	return distinct(all)
}

func (s *settings) locatePython(layer pythonOptions, named pythonIndex) (index, error) {
	i, err := s.locate("an index in "+layer.from, layer.resolve(named.withLogin()))
	if err != nil {
		return i, err
	}
	i.flat, i.needsLogin, i.absentOn = named.Format == "flat", named.Authenticate == "always", named.AbsentOn
	// As for uv: PyTorch's index answers 403 for what it lacks.
	if i.absentOn == nil && strings.EqualFold(i.Hostname(), "download.pytorch.org") {
		i.absentOn = []int{http.StatusForbidden}
	}
	// pip passes over find-links that do not exist, and uv does not.
	i.optional = i.flat && layer.pip
	s.known[len(s.known)-1] = i
	return i, nil
}

// withLogin adds the credentials that uv's variables give a named index.
func (i pythonIndex) withLogin() string {
	prefix := "UV_INDEX_" + strings.NewReplacer("-", "_", ".", "_").Replace(strings.ToUpper(i.Name))
	user, password := os.Getenv(prefix+"_USERNAME"), os.Getenv(prefix+"_PASSWORD")
	u, err := url.Parse(i.URL)
	if err != nil || user+password == "" {
		return i.URL
	}
	u.User = url.UserPassword(user, password)
	return u.String()
}

func (o pythonOptions) resolve(address string) string {
	if o.dir == "" || address == "" || strings.Contains(address, ":") || filepath.IsAbs(expandHome(address)) {
		return address
	}
	return filepath.Join(o.dir, address)
}

// addPythonRules takes the layers with the strongest first. What s already has is stronger still.
func (s *settings) addPythonRules(layers []pythonOptions) error {
	rules, barred := &s.python, map[string]string{}
	rules.Requirements = slices.Clip(rules.Requirements)
	for _, layer := range layers {
		for _, line := range layer.requirements() {
			// Such a line matters only if its project is wanted. It is not quoted, as the URL may hold a password.
			if project, ok := line.direct(); ok {
				barred[project] = line.Place + " takes it from a URL, and git, URL and path dependencies are refused"
			} else {
				rules.Requirements = append(rules.Requirements, line)
			}
		}
		if layer.RequireHashes {
			rules.RequireHashes = cmp.Or(rules.RequireHashes, "require-hashes in "+layer.from)
		}
		if layer.Offline {
			s.offline = cmp.Or(s.offline, "offline in "+layer.from)
		}
		rules.Resolution = cmp.Or(rules.Resolution, layer.Resolution)
		rules.Prerelease = cmp.Or(rules.Prerelease, layer.Prerelease)
		if err := layer.check(); err != nil {
			return err
		}
		layer.bar(barred)
	}
	s.bar(barred)
	return nil
}

// addUVAges merges uv's cutoffs, of which the strongest layer's count.
func (s *settings) addUVAges(layers []pythonOptions) (err error) {
	rule := ageRule{packages: map[string]cutoff{}, indexes: map[string]cutoff{}}
	for _, layer := range slices.Backward(layers) {
		parse := func(value scalar) cutoff {
			c, problem := parseCutoff("exclude-newer", string(value), endOfDay)
			if problem != nil {
				err = fmt.Errorf("%s: %w", layer.from, problem)
			}
			return c
		}
		if layer.ExcludeNewer != "" {
			rule.all = parse(layer.ExcludeNewer)
		}
		for name, value := range layer.ExcludeNewerPackage {
			rule.packages[ProjectName(name)] = parse(value)
		}
		for _, named := range layer.Named {
			// A malformed address is reported with the indexes.
			if i, _, _ := parseIndex("", layer.resolve(named.URL)); named.ExcludeNewer != "" {
				rule.indexes[i.address()] = parse(named.ExcludeNewer)
			}
		}
	}
	s.addAge(rule)
	return err
}

// first gives the strongest layer's value of a setting.
func first(layers []pythonOptions, setting func(pythonOptions) string) (value string) {
	for _, layer := range layers {
		value = cmp.Or(value, setting(layer))
	}
	return value
}

// ProjectName normalises a Python project's name as PEP 503 does.
func ProjectName(name string) string {
	var plain strings.Builder
	separated := false
	for _, r := range strings.ToLower(name) {
		isSeparator := r == '-' || r == '_' || r == '.'
		if !isSeparator {
			plain.WriteRune(r)
		} else if !separated {
			plain.WriteByte('-')
		}
		separated = isSeparator
	}
	return plain.String()
}

func xdgConfig() string { return cmp.Or(os.Getenv("XDG_CONFIG_HOME"), inHome(".config")) }

func xdgSystem(parts ...string) (files []string) {
	for _, dir := range filepath.SplitList(cmp.Or(os.Getenv("XDG_CONFIG_DIRS"), "/etc/xdg")) {
		files = append(files, under(dir, parts...))
	}
	return files
}
