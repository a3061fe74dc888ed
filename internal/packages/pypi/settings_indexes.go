package pypi

import (
	"cmp"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages/gateway"
)

// addIndexes takes the layers with the strongest first.
func (s *settings) addIndexes(layers []settingsLayer) error {
	if slices.ContainsFunc(layers, func(layer settingsLayer) bool { return layer.NoIndex }) {
		layers = onlyLinks(layers)
	} else {
		layers = append(slices.Clip(layers), settingsLayer{IndexURL: "https://pypi.org/simple", fallback: true})
	}
	strategy := first(layers, func(layer settingsLayer) string { return layer.Strategy })
	var extra, last []gateway.Index
	var names []string
	// defaults says whether pip, and whether uv, has been given its default index.
	defaults := map[bool]bool{}
	for _, layer := range layers {
		for _, named := range layer.indexes() {
			if named.Name != "" && slices.Contains(names, named.Name) || layer.fallback && len(defaults) > 0 {
				continue
			}
			names = append(names, named.Name)
			i, err := s.locateIndex(layer, named)
			if err != nil {
				return err
			}
			// That one tool's default is PyPI does not send it the names of the other's private index.
			yields := len(last) == 1 && public.Has(last[0]) && !defaults[layer.pip]
			switch {
			case named.Explicit, named.Default && len(defaults) > 0 && !yields:
			case i.Flat:
				s.Links = append(s.Links, i)
			case named.Default:
				last = append(last, i)
			default:
				// pip has no order among its indexes, and this strategy of uv's gives up its own.
				i.Ranked = !layer.pip && strategy != "unsafe-best-match"
				extra = append(extra, i)
			}
			if named.Default {
				defaults[layer.pip] = true
			}
		}
	}
	s.Sources = inOrder(append(extra, last...))
	return nil
}

// onlyLinks drops the indexes that no-index turns off.
func onlyLinks(layers []settingsLayer) []settingsLayer {
	layers = slices.Clone(layers)
	for i, layer := range layers {
		layers[i].IndexURL, layers[i].Extra = "", nil
		layers[i].Named = slices.DeleteFunc(slices.Clone(layer.Named), func(n indexSetting) bool { return n.Format != "flat" })
	}
	return layers
}

// inOrder puts the ranked indexes first and PyPI last, so that a stranger's project cannot shadow a private one.
func inOrder(all []gateway.Index) []gateway.Index {
	place := func(i gateway.Index) int {
		switch {
		case public.Has(i):
			return 2
		case i.Ranked:
			return 0
		}
		return 1
	}
	slices.SortStableFunc(all, func(a, b gateway.Index) int { return cmp.Compare(place(a), place(b)) })
	return gateway.Distinct(all)
}

func (s *settings) locateIndex(layer settingsLayer, named indexSetting) (gateway.Index, error) {
	i, err := s.Locate("an index in "+layer.from, layer.resolve(named.withLogin()))
	if err != nil {
		return i, err
	}
	i.Flat, i.NeedsLogin, i.AbsentOn = named.Format == "flat", named.Authenticate == "always", named.AbsentOn
	// As for uv: PyTorch's index answers 403 for what it lacks.
	if i.AbsentOn == nil && strings.EqualFold(i.Hostname(), "download.pytorch.org") {
		i.AbsentOn = []int{http.StatusForbidden}
	}
	// pip passes over find-links that do not exist, and uv does not.
	i.Optional = i.Flat && layer.pip
	s.Known[len(s.Known)-1] = i
	return i, nil
}

// withLogin adds the credentials that uv's variables give a named index.
func (i indexSetting) withLogin() string {
	prefix := "UV_INDEX_" + strings.NewReplacer("-", "_", ".", "_").Replace(strings.ToUpper(i.Name))
	user, password := os.Getenv(prefix+"_USERNAME"), os.Getenv(prefix+"_PASSWORD")
	u, err := url.Parse(i.URL)
	if err != nil || user+password == "" {
		return i.URL
	}
	u.User = url.UserPassword(user, password)
	return u.String()
}

func (layer settingsLayer) resolve(address string) string {
	if layer.dir == "" || address == "" || strings.Contains(address, ":") || filepath.IsAbs(gateway.ExpandHome(address)) {
		return address
	}
	return filepath.Join(layer.dir, address)
}
