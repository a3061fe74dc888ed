package conda

import (
	"cmp"
	"errors"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/gateway"
)

const (
	channelName = "conda-forge"
	publicHost  = "conda.anaconda.org"
)

// settings are what conda and mamba have been told. The one source is the channel that stands for conda-forge.
type settings struct {
	gateway.Settings
	// pins limit the versions of the packages that they name.
	pins []string
}

func settingsOf(q packages.Query) *settings { return q.Settings.(*settings) }

func (s *settings) Key() string {
	return s.Digest(gateway.KeyParts{Rules: append([]string{}, s.pins...)})
}

func (s *settings) With(packages.Project) (packages.Settings, error) { return s, nil }

func (*settings) SameFor(iter.Seq[string], packages.Settings) bool { return true }

func (Ecosystem) ReadsVariable(name string) bool {
	key, ok := strings.CutPrefix(strings.Replace(name, "MAMBA_", "CONDA_", 1), "CONDA_")
	return ok && slices.Contains(variableKeys, strings.ToLower(key)) ||
		gateway.MatchesVariable("CONDARC MAMBARC CONDA_ROOT CONDA_PREFIX MAMBA_ROOT_PREFIX", name)
}

func (Ecosystem) ExpandedVariables() []string {
	var h gateway.Host
	_, _ = readCondarc(&h) // An install reports the error.
	return h.Variables
}

func (Ecosystem) ReadSettings(h *gateway.Host) (packages.Settings, error) {
	rc, err := readCondarc(h)
	if err != nil {
		return nil, err
	}
	s := &settings{pins: rc.list("pinned_packages")}
	if rc.isOn("verify_artifacts") {
		return nil, errors.New("conda's verify_artifacts is set, and Sandpit checks packages' hashes but not their signatures")
	}
	if rc.isOn("offline") {
		s.Offline = "conda's setting offline"
	}
	barred := map[string]string{}
	for _, name := range rc.list("disallowed_packages") {
		barred[name[:strings.IndexAny(name+" ", " =<>!~[")]] = "conda's disallowed_packages lists it"
	}
	s.Bar(barred)
	limit, err := gateway.ParseCutoff("exclude_newer", rc.text("exclude_newer"), gateway.StartOfUTCDay)
	if err != nil {
		return nil, err
	}
	s.AddAge(gateway.AgeRule{All: limit})
	s.addConnection(rc)
	return s, s.addSource(rc)
}

func (s *settings) addConnection(rc condarc) {
	s.Netrc = true
	s.CertFile = rc.text("client_ssl_cert")
	s.KeyFile = cmp.Or(rc.text("client_ssl_cert_key"), s.CertFile)
	s.CAFiles = []string{rc.text("cacert_path"), gateway.Getenv("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")}
	switch verify := rc.text("ssl_verify"); strings.ToLower(verify) {
	case "false", "no", "off", "0", "<false>":
		s.Unverified = []string{"*"}
	case "", "true", "yes", "on", "1", "truststore", "<system>":
	default:
		s.CAFiles = append(s.CAFiles, verify)
	}
	s.HTTPProxy, s.HTTPSProxy = rc.text("proxy_servers.http"), rc.text("proxy_servers.https")
}

// addSource finds where the user's own tool would take conda-forge from.
func (s *settings) addSource(rc condarc) error {
	setting, address := "", channelName
	// earlier is a channel of the user's own, which their tool would ask first.
	earlier := ""
	for _, channel := range rc.list("channels") {
		if path.Base(channel) == channelName {
			setting, address = "channels", channel
			break
		}
		if rc.isPrivate(channel) {
			earlier = channel
		}
	}
	if address == channelName {
		setting, address = rc.resolve()
	}
	source, err := s.Locate("conda's "+setting, address)
	if err != nil {
		return err
	}
	if earlier != "" && source.Host == publicHost {
		return errors.New("conda's channels has a channel of your own ahead of conda-forge, and Sandpit uses no other; " +
			"list conda-forge first, or give its mirror in custom_channels")
	}
	lists := func(keys ...string) (set, has bool) {
		for _, key := range keys {
			for _, entry := range rc.list(key) {
				i, _, err := gateway.ParseIndex(key, entry)
				set, has = true, has || entry == channelName || err == nil && i.Same(source)
			}
		}
		return set, has
	}
	if set, has := lists("allowlist_channels", "whitelist_channels"); set && !has {
		return errors.New("conda's allowlist_channels leaves out conda-forge")
	} else if _, has := lists("denylist_channels"); has {
		return errors.New("conda's denylist_channels has conda-forge")
	}
	if proxy := rc.text("proxy_servers." + source.Scheme + "://" + source.Hostname()); proxy != "" {
		s.HTTPProxy, s.HTTPSProxy = proxy, proxy
	}
	s.Sources = []gateway.Index{source}
	return nil
}

// resolve gives the address that the name conda-forge stands for, and the setting that says so.
func (rc condarc) resolve() (setting, address string) {
	for _, key := range []string{"mirrored_channels", "custom_multichannels"} {
		if mirrors := rc.list(key + "." + channelName); len(mirrors) > 0 {
			return key, mirrors[0]
		}
	}
	setting, address = "custom_channels", rc.text("custom_channels."+channelName)
	if address == "" {
		setting, address = "channel_alias", cmp.Or(rc.text("channel_alias"), "https://"+publicHost)
	}
	return setting, strings.TrimRight(address, "/") + "/" + channelName
}

func (rc condarc) isPrivate(channel string) bool {
	if strings.Contains(channel, "/") && !strings.Contains(channel, "/label/") {
		i, _, err := gateway.ParseIndex("", channel)
		return err != nil || i.Host != publicHost
	}
	return channel == "defaults" && rc["default_channels"] != nil || slices.ContainsFunc(
		[]string{"custom_channels", "custom_multichannels", "mirrored_channels"},
		func(table string) bool { return rc[table+"."+channel] != nil })
}
