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

// applyFile applies the file, if there is one, apart from its callers' tables.
func (f *Flags) applyFile(l *Loaded) error {
	path, named, err := f.File()
	if err != nil || l.withoutFile {
		return err
	}
	data, err := f.readFile(path)
	if !named && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("reading the config file: %w", err)
	}
	l.Path = path
	if l.source, err = text.Decode(data); err == nil {
		err = l.decodeFile()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (f *Flags) readFile(path string) ([]byte, error) {
	if f.piped != nil {
		return f.piped, nil
	}
	data, err := os.ReadFile(path)
	if info, statErr := os.Stat(path); err == nil && statErr == nil && !info.Mode().IsRegular() {
		f.piped = data
	}
	return data, err
}

func (l *Loaded) decodeFile() (err error) {
	p, source := &l.Policy, l.source
	var document map[string]any
	if _, err := toml.Decode(source, &document); err != nil {
		err = withoutSecrets(err)
		if strings.Contains(err.Error(), "escape") || strings.Contains(err.Error(), "hexadecimal") {
			return fmt.Errorf("%w; put a Windows path in single quotes", err)
		}
		return err
	}
	keys := newKeys(l.dir())
	l.callers = document[callerKey]
	delete(document, callerKey)
	for _, key := range slices.Sorted(maps.Keys(document)) {
		if key == serviceKey {
			if p.Services, err = decodeServices(document[key], source, !l.withoutServices); err != nil {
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
		if err := keys.apply(p, key, document[key]); errors.As(err, new(keyError)) {
			return err
		} else if err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}

// keys applies those of one table.
type keys struct {
	table []setting
	// dir is where relative paths start.
	dir string
	// spelling has how each setting that was seen was written.
	spelling map[string]string
}

func newKeys(dir string) *keys { return &keys{settings(), dir, map[string]string{}} }

// A keyError is about a key and not its value, and so names the key itself.
type keyError struct{ error }

func (k *keys) apply(p *policy, key string, value any) error {
	name := strings.ReplaceAll(key, "_", "-")
	if other, twice := k.spelling[name]; twice {
		return keyError{fmt.Errorf("%s and %s are the same key; keep one", other, key)}
	}
	k.spelling[name] = key
	i := slices.IndexFunc(k.table, func(s setting) bool { return s.name == name })
	if i < 0 {
		return keyError{unknownKey(key, k.table)}
	}
	values, err := flatten(value, &k.table[i])
	// An empty string leaves a single value unset, as an empty variable does.
	if err == nil && (values != nil || k.table[i].shape != single) {
		err = k.table[i].apply(p, values, k.dir)
	}
	return err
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
