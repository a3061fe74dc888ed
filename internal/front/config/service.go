package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine/service"
)

// serviceKey holds a table for each service. No error here quotes a value, which may be a secret.
const serviceKey = "service"

// decodeServices takes the value of serviceKey in source. It leaves each ${VAR} for the Runner. check sees that it is set.
func decodeServices(value any, source string, check bool) (map[string]sandpit.Service, error) {
	at := func(err error, key ...string) error {
		return atLine(source, err, append([]string{serviceKey}, key...)...)
	}
	tables, ok := value.(map[string]any)
	if !ok {
		return nil, at(errors.New("expected a table for each service, such as [service.github]"))
	}
	services, configs := map[string]sandpit.Service{}, map[string]service.Config{}
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		s, key, err := decodeService(tables[name])
		if err != nil {
			return nil, at(err, append([]string{name}, key...)...)
		}
		services[name], configs[name] = s, service.Config(s)
	}
	if !check {
		return services, nil
	}
	_, err := service.NewSet(configs)
	if fault, ok := errors.AsType[*service.ConfigError](err); ok {
		return nil, at(fault.Err, fault.Key...)
	}
	return services, err
}

// decodeService returns an error with the key within the table that it is about.
func decodeService(value any) (s sandpit.Service, key []string, err error) {
	table, _ := value.(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(table)) {
		if name != "url" && name != "headers" {
			return s, []string{name}, errors.New("unknown key; a service has url and headers")
		}
	}
	var ok bool
	if s.URL, ok = table["url"].(string); !ok {
		return s, nil, errors.New(`expected a table with a url, such as url = "https://api.example.com/v1"`)
	}
	headers, ok := table["headers"].(map[string]any)
	if !ok && table["headers"] != nil {
		return s, []string{"headers"}, errors.New(`expected a table, such as { Authorization = "Bearer ${API_KEY}" }`)
	}
	s.Headers = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if s.Headers[name], ok = headers[name].(string); !ok {
			return s, []string{"headers", name}, errors.New("expected a string in quotes")
		}
	}
	return s, nil, nil
}

// withoutSecrets replaces a syntax error within a service's table, since the TOML package quotes what it cannot read.
func withoutSecrets(err error) error {
	// The table's name may be misspelt or misplaced.
	isSecret := func(key string) bool { return key == serviceKey || key == "url" || key == "headers" }
	syntax, ok := errors.AsType[toml.ParseError](err)
	if ok && slices.ContainsFunc(strings.Split(syntax.LastKey, "."), isSecret) {
		return fmt.Errorf("line %d: this is not valid TOML; put each value of a service in quotes, and give each key once",
			syntax.Position.Line)
	}
	return err
}
