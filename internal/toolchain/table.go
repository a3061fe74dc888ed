package toolchain

import (
	_ "embed"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/BurntSushi/toml"
	"github.com/agnivade/levenshtein"
)

//go:embed languages.toml
var builtIn string

// Table is the set of known languages.
type Table struct {
	rows []*row
	// extra is the operator's TOML.
	extra string
}

// A row is parsed when first needed: parsing them all would cost a cold run
// several times what the rest of its discovery does.
type row struct {
	id, text string
	once     sync.Once
	language *Language
	// custom marks a row that the operator added or changed.
	custom bool
}

// Load returns the built-in table with the [language.ID] tables of extraTOML
// applied. One with a built-in id replaces just the keys that it has.
func Load(extraTOML string) (*Table, error) {
	t := &Table{extra: extraTOML}
	for _, section := range strings.Split(builtIn, "\n[language.")[1:] {
		id, text, _ := strings.Cut(section, "]")
		t.rows = append(t.rows, &row{id: id, text: text})
	}
	if extraTOML != "" {
		if err := t.extend(extraTOML); err != nil {
			return nil, fmt.Errorf("language table: %w", err)
		}
	}
	return t, nil
}

func (t *Table) parse(r *row) *Language {
	r.once.Do(func() {
		r.language = &Language{ID: r.id, Name: r.id, definition: r.text, table: t}
		if _, err := toml.Decode(r.text, r.language); err != nil {
			panic(fmt.Sprintf("built-in language %s: %v", r.id, err))
		}
	})
	return r.language
}

func (t *Table) extend(extraTOML string) error {
	var file struct{ Language map[string]toml.Primitive }
	meta, err := toml.Decode(extraTOML, &file)
	if err != nil {
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(file.Language)) {
		r := t.row(id)
		if r == nil {
			r = &row{id: id}
			t.rows = append(t.rows, r)
		}
		r.custom = true
		l := t.parse(r)
		l.definition += extraTOML
		// Drivers and builders stand in for the built-in commands, not for the operator's.
		if meta.IsDefined("language", id, "run") {
			l.Driver = ""
		}
		if meta.IsDefined("language", id, "build") {
			l.Builder = ""
		}
		if err := meta.PrimitiveDecode(file.Language[id], l); err != nil {
			return fmt.Errorf("%s: %w", id, err)
		}
	}
	if unknown := meta.Undecoded(); len(unknown) > 0 {
		return fmt.Errorf("unknown key %s; docs/languages.md lists the keys of a [language.ID] table", unknown[0])
	}
	for _, l := range t.Custom() {
		if err := l.check(); err != nil {
			return fmt.Errorf("%s: %w", l.ID, err)
		}
	}
	return nil
}

// Custom returns the rows that the operator added or changed.
func (t *Table) Custom() (languages []*Language) {
	for _, r := range t.rows {
		if r.custom {
			languages = append(languages, r.language)
		}
	}
	return languages
}

// Shell returns the language whose sandboxes show every toolchain.
func (t *Table) Shell() *Language { return t.parse(t.row("bash")) }

func (t *Table) row(id string) *row {
	for _, r := range t.rows {
		if r.id == id {
			return r
		}
	}
	return nil
}

// All returns every language, the most used first.
func (t *Table) All() []*Language {
	all := make([]*Language, len(t.rows))
	for i, r := range t.rows {
		all[i] = t.parse(r)
	}
	return all
}

// IDs returns the ids of All without the cost of parsing the rows.
func (t *Table) IDs() []string {
	ids := make([]string, len(t.rows))
	for i, r := range t.rows {
		ids[i] = r.id
	}
	return ids
}

// Lookup finds a language by id or alias, in any letter case.
func (t *Table) Lookup(name string) (*Language, error) {
	name = strings.ToLower(strings.TrimSpace(name))
	if r := t.row(name); r != nil {
		return t.parse(r), nil
	}
	if l := t.listing(name, func(l *Language) []string { return l.Aliases }); l != nil {
		return l, nil
	}
	const longest = 40
	if len(name) > longest {
		name = strings.ToValidUTF8(name[:longest], "") + "..."
	}
	if nearest := t.nearest(name); nearest != "" {
		return nil, fmt.Errorf("unknown language %q; did you mean %q?", name, nearest)
	}
	return nil, fmt.Errorf("unknown language %q; list_languages and \"sandpit languages\" show them all", name)
}

// ForFile returns the language that a file's extension stands for, or nil.
func (t *Table) ForFile(path string) *Language {
	return t.listing(strings.ToLower(filepath.Ext(path)), func(l *Language) []string { return l.Extensions })
}

// listing returns the first language whose list holds word. The operator's rows come first.
func (t *Table) listing(word string, list func(*Language) []string) *Language {
	holds := func(r *row) bool {
		return slices.ContainsFunc(list(t.parse(r)), func(s string) bool { return strings.EqualFold(s, word) })
	}
	for _, r := range t.rows {
		if r.custom && holds(r) {
			return r.language
		}
	}
	quoted := `"` + word + `"`
	for _, r := range t.rows {
		if strings.Contains(r.text, quoted) && holds(r) {
			return r.language
		}
	}
	return nil
}

// nearest returns the id that name most resembles, if any is close.
func (t *Table) nearest(name string) string {
	if l := t.ForFile("." + name); l != nil {
		return l.ID
	}
	name = strings.TrimRight(name, "0123456789. -")
	best, least := "", (len(name)+1)/2
	for _, l := range t.All() {
		for _, known := range append([]string{l.ID}, l.Aliases...) {
			if distance := levenshtein.ComputeDistance(name, known); distance < least {
				best, least = l.ID, distance
			}
		}
	}
	return best
}
