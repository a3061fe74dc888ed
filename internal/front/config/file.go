package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/BurntSushi/toml"
	"github.com/agnivade/levenshtein"

	"github.com/sandpit/sandpit/internal/text"
)

// languageKey holds rows in the language table's own format.
const languageKey = "language"

// defaultFile returns where the file is when nothing names it, or "" for a
// user with no config folder. A relative $HOME gives none, because a cloned
// repository must not be able to set policy.
func defaultFile() string {
	dir, err := os.UserConfigDir()
	if err != nil || !filepath.IsAbs(dir) {
		return ""
	}
	return filepath.Join(dir, "sandpit", "config.toml")
}

// File returns the path of the file, and whether the operator named it.
func (f *Flags) File() (path string, named bool, err error) {
	if path = cmp.Or(f.file, os.Getenv("SANDPIT_CONFIG")); path == "" {
		return defaultFile(), false, nil
	}
	path, err = parsePath(path, "")
	return path, true, err
}

// applyFile applies the file, if there is one, and returns its path.
func (f *Flags) applyFile(p *policy) (string, error) {
	path, named, err := f.File()
	if err != nil {
		return "", err
	}
	data, err := os.ReadFile(path)
	if !named && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)) {
		return "", nil
	}
	if err != nil {
		return "", fmt.Errorf("reading the config file: %w", err)
	}
	if err := decodeFile(p, data, filepath.Dir(path)); err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return path, nil
}

func decodeFile(p *policy, data []byte, dir string) error {
	source, err := text.Decode(data)
	if err != nil {
		return err
	}
	var document map[string]any
	if _, err := toml.Decode(source, &document); err != nil {
		err = withoutSecrets(err)
		if strings.Contains(err.Error(), "escape") || strings.Contains(err.Error(), "hexadecimal") {
			return fmt.Errorf("%w; put a Windows path in single quotes", err)
		}
		return err
	}
	table := settings()
	spelling := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(document)) {
		if key == serviceKey {
			if p.Services, err = decodeServices(document[key], source); err != nil {
				return err
			}
			continue
		}
		if key == languageKey {
			rows, err := toml.Marshal(map[string]any{key: document[key]})
			if err != nil {
				return fmt.Errorf("%s: %w", key, err)
			}
			p.LanguageTable = string(rows)
			continue
		}
		name := strings.ReplaceAll(key, "_", "-")
		if other, twice := spelling[name]; twice {
			return fmt.Errorf("%s and %s are the same key; keep one", other, key)
		}
		spelling[name] = key
		i := slices.IndexFunc(table, func(s setting) bool { return s.name == name })
		if i < 0 {
			return unknownKey(key, table)
		}
		values, err := flatten(document[key], &table[i])
		// An empty string leaves a single value unset, as an empty variable does.
		if err == nil && (values != nil || table[i].shape != single) {
			err = table[i].apply(p, values, dir)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}

// flatten turns a TOML value into what the setting's flags would carry.
func flatten(value any, s *setting) (values []string, err error) {
	items, isList := value.([]any)
	if table, ok := value.(map[string]any); ok && s.keyed {
		for _, key := range slices.Sorted(maps.Keys(table)) {
			text, ok := scalar(table[key])
			if !ok {
				return nil, fmt.Errorf("%s must be a string", key)
			}
			values = append(values, key+"="+text)
		}
		return values, nil
	}
	if !isList || s.shape == single {
		items = []any{value}
	}
	for _, item := range items {
		text, ok := scalar(item)
		switch {
		case !ok && s.shape == single:
			return nil, errors.New("expected one string, number or boolean")
		case !ok:
			return nil, errors.New("expected a list of strings")
		}
		values = append(values, splitCommas(text, s.shape == words)...)
	}
	return values, nil
}

func scalar(value any) (text string, ok bool) {
	switch value := value.(type) {
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64), true
	case time.Time:
		// The TOML package marks the kinds of date by their zones' names.
		layouts := map[string]string{"date-local": time.DateOnly, "datetime-local": time.DateTime, "time-local": time.TimeOnly}
		return value.Format(cmp.Or(layouts[value.Location().String()], time.RFC3339Nano)), true
	case string, int64, bool:
		return fmt.Sprint(value), true
	}
	return "", false
}

func unknownKey(key string, table []setting) error {
	distance := func(s setting) int { return levenshtein.ComputeDistance(strings.ToLower(key), s.name) }
	nearest := slices.MinFunc(table, func(a, b setting) int { return distance(a) - distance(b) })
	if distance(nearest) <= 3 {
		return fmt.Errorf("unknown key %q; did you mean %q?", key, nearest.name)
	}
	return fmt.Errorf("unknown key %q; the keys are the names of the policy flags, at the top of the file", key)
}
