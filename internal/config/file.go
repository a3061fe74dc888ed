package config

import (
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

	"github.com/BurntSushi/toml"
	"github.com/agnivade/levenshtein"

	"github.com/sandpit/sandpit/internal/text"
)

// languageKey holds rows in the language table's own format.
const languageKey = "language"

// DefaultFile returns where the file is when nothing names it, or "" for a
// user with no config folder. A relative $HOME gives none, because a cloned
// repository must not be able to set policy.
func DefaultFile() string {
	dir, err := os.UserConfigDir()
	if err != nil || !filepath.IsAbs(dir) {
		return ""
	}
	return filepath.Join(dir, "sandpit", "config.toml")
}

// applyFile applies the file, if there is one, and returns its path.
func (f *Flags) applyFile(p *policy) (path string, err error) {
	named := f.file
	if named == "" {
		named = os.Getenv("SANDPIT_CONFIG")
	}
	if path = DefaultFile(); named != "" {
		if path, err = parsePath(named, ""); err != nil {
			return "", err
		}
	}
	data, err := os.ReadFile(path)
	if named == "" && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)) {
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
		if strings.Contains(err.Error(), "escape") || strings.Contains(err.Error(), "hexadecimal") {
			return fmt.Errorf("%w; put a Windows path in single quotes", err)
		}
		return err
	}
	table := settings()
	spelling := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(document)) {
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
		values, err := flatten(document[key], table[i].shape != single)
		if err == nil {
			err = table[i].apply(p, values, dir)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}

// flatten turns a TOML value into what the same flags would carry. A table
// becomes KEY=VALUE items.
func flatten(value any, several bool) ([]string, error) {
	switch value := value.(type) {
	case string:
		return []string{value}, nil
	case float64:
		return []string{strconv.FormatFloat(value, 'f', -1, 64)}, nil
	case int64, bool:
		return []string{fmt.Sprint(value)}, nil
	case []any:
		if several {
			return flattenEach(value, func(int) string { return "" })
		}
	case map[string]any:
		if several {
			keys := slices.Sorted(maps.Keys(value))
			items := make([]any, len(keys))
			for i, key := range keys {
				items[i] = value[key]
			}
			return flattenEach(items, func(i int) string { return keys[i] + "=" })
		}
	}
	if several {
		return nil, errors.New("expected a list of strings")
	}
	return nil, errors.New("expected one string, number or boolean")
}

func flattenEach(items []any, prefix func(int) string) ([]string, error) {
	values := make([]string, len(items))
	for i, item := range items {
		value, err := flatten(item, false)
		if err != nil {
			return nil, err
		}
		values[i] = prefix(i) + value[0]
	}
	return values, nil
}

func unknownKey(key string, table []setting) error {
	distance := func(s setting) int { return levenshtein.ComputeDistance(strings.ToLower(key), s.name) }
	nearest := slices.MinFunc(table, func(a, b setting) int { return distance(a) - distance(b) })
	if distance(nearest) <= 3 {
		return fmt.Errorf("unknown key %q; did you mean %q?", key, nearest.name)
	}
	return fmt.Errorf("unknown key %q; the keys are the names of the policy flags, at the top of the file", key)
}
