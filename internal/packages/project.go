package packages

import (
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
)

// A Project is a request's own package settings, by the names of their files. The zero value has none.
type Project struct {
	values map[string]any
	// unread says what is wrong with a file, which matters only once its ecosystem has a package to find.
	unread map[unreadFile]error
	folder string
	// reading names the ecosystem whose ReadProject is running.
	reading string
}

type unreadFile struct{ ecosystem, name string }

// A SettingsFile is a file of a request's that may have package settings.
type SettingsFile struct {
	Name string
	// Alternative is another name for it. Where a request has both, Name counts.
	Alternative string
	// Words are what its settings have in them. A file with none of these counts as empty.
	Words []string
	// TOML bounds its nesting.
	TOML bool
}

// readProject gathers the call's settings over the session's earlier ones. It takes
// those of every ecosystem, since a session's languages share their files.
func (m *Manager) readProject(need Need, earlier Project) Project {
	p := Project{values: maps.Clone(earlier.values), unread: maps.Clone(earlier.unread), folder: need.projectFolder()}
	for _, e := range m.options.Ecosystems {
		if reader, ok := e.(ProjectReader); ok {
			p.reading = e.Name()
			reader.ReadProject(&p, need)
		}
	}
	return p
}

// projectFolder gives the deepest folder that holds all the request's files but its program.
func (need Need) projectFolder() string {
	files := need.Files()
	if len(files) < 2 {
		return "."
	}
	folder := path.Dir(path.Clean(files[1].Path))
	for _, file := range files[2:] {
		for folder != "." && !strings.HasPrefix(path.Clean(file.Path), folder+"/") {
			folder = path.Dir(folder)
		}
	}
	return folder
}

// Path gives where a file of the project would be among the request's. Where all of those
// lie in one folder, that folder is the project.
func (p Project) Path(name string) string {
	// A request whose only files are in a tool's own folder, such as .tool/config, has its project at the top.
	if p.folder == "." || p.folder == path.Dir(name) {
		return name
	}
	return path.Join(p.folder, name)
}

// Take reads a settings file, if the request has it, in place of the session's earlier one.
func (p *Project) Take(need Need, file SettingsFile) {
	for _, name := range [...]string{file.Alternative, file.Name} {
		if name == "" {
			continue
		}
		content, found, err := need.Read(p.Path(name))
		if !found {
			continue
		}
		if !slices.ContainsFunc(file.Words, func(word string) bool { return strings.Contains(content, word) }) {
			content = ""
		}
		if file.TOML && checkNesting(content) != nil {
			content, err = "", BadSpec("%s is too complex to read its package settings from; send a shorter one", name)
		}
		p.Set(file.Name, content)
		key := unreadFile{p.reading, name}
		if delete(p.unread, key); err != nil {
			put(&p.unread, key, err)
		}
	}
}

// Set keeps a string or a slice under a name, which is the same for all ecosystems. An empty one is dropped.
func (p *Project) Set(name string, value any) {
	if delete(p.values, name); reflect.ValueOf(value).Len() > 0 {
		put(&p.values, name, value)
	}
}

// put makes the map only when it is needed, as most calls have no settings.
func put[K comparable, V any](into *map[K]V, key K, value V) {
	if *into == nil {
		*into = map[K]V{}
	}
	(*into)[key] = value
}

// Value gives what was Set, or nil.
func (p Project) Value(name string) any { return p.values[name] }

// Text gives the content of a file that was taken, or "".
func (p Project) Text(name string) string {
	content, _ := p.values[name].(string)
	return content
}

func (p Project) empty() bool { return len(p.values)+len(p.unread) == 0 }
