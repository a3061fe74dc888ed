// Package service lets programs call an operator's HTTP APIs with secrets that they never see.
//
//	program -> $NAME_URL on its loopback -> guest -> its sandbox's Gateway -> the service
//
// The Gateway runs on the host. It takes only a path, a query, headers and a body from the
// program, adds the secrets, and follows no redirect. No error here quotes a URL or a header's value.
package service

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/net/http/httpguts"
)

// Config is a service as the operator wrote it. ${VAR} in its URL or a header's value is this process's variable.
type Config struct {
	URL     string
	Headers map[string]string
}

// A ConfigError is a fault in one setting.
type ConfigError struct {
	// Key leads to the setting: the service's name, and then perhaps "url", or "headers" and a header's name.
	Key []string
	Err error
}

func (e *ConfigError) Error() string {
	return fmt.Sprintf("service.%s: %v", strings.Join(e.Key, "."), e.Err)
}

// A Set has a policy's services, by the names of their variables.
type Set map[string]*service

type service struct {
	name    string
	url     *url.URL
	headers http.Header
	// pathSecrets are the values of the variables in its URL's path.
	pathSecrets []string
	// multiplexed says that its last reply came over HTTP/2.
	multiplexed atomic.Bool
}

// Variable is the one that holds a service's address in a sandbox.
func Variable(name string) string {
	return strings.ToUpper(strings.ReplaceAll(name, "-", "_")) + "_URL"
}

// Variables lists those of all its services, in order.
func (s Set) Variables() []string { return slices.Sorted(maps.Keys(s)) }

// NewSet checks the services and fills in their ${VAR}. Its error is a *ConfigError.
func NewSet(configs map[string]Config) (Set, error) {
	set := Set{}
	for _, name := range slices.Sorted(maps.Keys(configs)) {
		s, err := newService(name, configs[name])
		if err != nil {
			return nil, err
		}
		variable := Variable(name)
		if other := set[variable]; other != nil {
			return nil, &ConfigError{[]string{name}, fmt.Errorf("%s also sets %s; rename one", other.name, variable)}
		}
		set[variable] = s
	}
	return set, nil
}

func newService(name string, config Config) (s *service, err error) {
	if !isVariableName(strings.ReplaceAll(name, "-", "_")) || len(name) > 64 {
		return nil, &ConfigError{[]string{name}, errors.New("a name has up to 64 letters, digits, - and _, and no digit first")}
	}
	s = &service{name: name, headers: http.Header{}}
	if s.url, err = parseURL(config.URL); err != nil {
		return nil, &ConfigError{[]string{name, "url"}, err}
	}
	for _, variable := range (Config{URL: config.URL}).Needs() {
		if value, _ := fromEnvironment(variable); strings.Contains(s.url.Path, decode(value)) {
			s.pathSecrets = append(s.pathSecrets, decode(value))
		}
	}
	for _, header := range slices.Sorted(maps.Keys(config.Headers)) {
		if !httpguts.ValidHeaderFieldName(header) {
			// It may be a whole "Name: value".
			return nil, &ConfigError{[]string{name, "headers"}, errors.New("a header's name has a space, a colon or the like")}
		}
		if err := s.addHeader(header, config.Headers[header]); err != nil {
			return nil, &ConfigError{[]string{name, "headers", header}, err}
		}
	}
	return s, nil
}

func parseURL(written string) (*url.URL, error) {
	text, err := expand(written, fromEnvironment)
	if err != nil {
		return nil, err
	}
	u, err := url.Parse(text)
	switch {
	case err != nil, u.Scheme != "http" && u.Scheme != "https", u.Hostname() == "":
		return nil, errors.New("expected an http or https URL, such as https://api.example.com/v1")
	case u.User != nil:
		return nil, errors.New("it has a user or a password; put those in an Authorization header")
	case strings.ContainsAny(text, "# "):
		return nil, errors.New("it has a space or a #; write %20 or %23")
	case !staysBeneath(u.EscapedPath()):
		return nil, errors.New("its path has a dot segment or a backslash")
	}
	return u, nil
}

// framing are the headers that describe a connection, which is not the operator's to describe.
var framing = []string{"Connection", "Content-Length", "Host", "Keep-Alive", "Te", "Trailer", "Transfer-Encoding", "Upgrade"}

func (s *service) addHeader(name, written string) error {
	value, err := expand(written, fromEnvironment)
	switch name = http.CanonicalHeaderKey(name); {
	case err != nil:
		return err
	case slices.Contains(framing, name):
		return errors.New("this header cannot be set")
	case s.headers[name] != nil:
		return errors.New("this header is given twice")
	case !httpguts.ValidHeaderFieldValue(value):
		return errors.New("its value has a line break or another control character")
	}
	s.headers.Set(name, value)
	return nil
}

// hostPort is the origin of u without its scheme.
func hostPort(u *url.URL) string {
	port := "80"
	if u.Scheme == "https" {
		port = "443"
	}
	return net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), port))
}

// Needs lists the variables that c names.
func (c Config) Needs() (names []string) {
	for _, text := range slices.AppendSeq([]string{c.URL}, maps.Values(c.Headers)) {
		// NewSet reports what is malformed.
		_, _ = expand(text, func(name string) (string, error) {
			names = append(names, name)
			return "", nil
		})
	}
	return names
}

// fromEnvironment trims the value, since a secret that came from a file often ends with a line break.
func fromEnvironment(name string) (string, error) {
	value, set := os.LookupEnv(name)
	if value = strings.TrimSpace(value); !set {
		return "", fmt.Errorf("the variable %s is not set", name)
	} else if value == "" {
		return "", fmt.Errorf("the variable %s is empty", name)
	}
	return value, nil
}

// expand replaces each ${NAME}, and $${ with ${. Any other $ stays, as a key may hold one.
func expand(text string, lookUp func(name string) (string, error)) (string, error) {
	var expanded strings.Builder
	for {
		before, after, found := strings.Cut(text, "${")
		if !found {
			return expanded.String() + text, nil
		}
		if strings.HasSuffix(before, "$") {
			expanded.WriteString(before + "{")
			text = after
			continue
		}
		name, rest, closed := strings.Cut(after, "}")
		if !closed || !isVariableName(name) {
			return "", errors.New("expected a variable's name and } after ${; write $${ for those two characters")
		}
		value, err := lookUp(name)
		if err != nil {
			return "", err
		}
		expanded.WriteString(before + value)
		text = rest
	}
}

func isVariableName(name string) bool {
	const letters, digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_", "0123456789"
	return name != "" && strings.Trim(name, letters+digits) == "" && strings.Contains(letters, name[:1])
}
