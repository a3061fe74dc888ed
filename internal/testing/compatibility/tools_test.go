package compatibility

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

type schema struct {
	Type       string
	Enum       []string
	Items      *schema
	Properties map[string]schema
	Required   []string
	Open       bool `json:"additionalProperties"`
}

// facts describes a schema in lines of "PATH VERB WHAT". A line with the verb
// "needs" binds callers, and any other is something that they may rely on.
func (s schema) facts(path string) []string {
	lines := []string{strings.TrimSpace(path + " is " + s.Type)}
	if s.Open {
		lines = append(lines, path+" takes any key")
	}
	if s.Enum != nil {
		lines = append(lines, path+" needs a listed value")
	}
	for _, value := range s.Enum {
		lines = append(lines, path+" takes "+value)
	}
	for _, name := range s.Required {
		lines = append(lines, path+" needs "+name)
	}
	if s.Items != nil {
		lines = append(lines, s.Items.facts(path+"[]")...)
	}
	for name, property := range s.Properties {
		lines = append(lines, property.facts(path+"."+name)...)
	}
	return lines
}

// incompatible lists the changes that could fail a call that worked before.
func incompatible(before, now []string) (changes []string) {
	existed := map[string]bool{}
	for _, line := range before {
		path, _, _ := strings.Cut(line, " ")
		if existed[path] = true; !strings.Contains(line, " needs ") && !slices.Contains(now, line) {
			changes = append(changes, "no longer true: "+line)
		}
	}
	for _, line := range now {
		if path, _, demands := strings.Cut(line, " needs "); demands && existed[path] && !slices.Contains(before, line) {
			changes = append(changes, "newly true: "+line)
		}
	}
	return changes
}

// The snapshots are held to the servers' own lists by their packages' tests.
func TestTheToolsStayCompatible(t *testing.T) {
	snapshots, _ := filepath.Glob("../../front/compat/testdata/*.json")
	var now []string
	for _, snapshot := range append(snapshots, "../../front/mcpserver/testdata/tools.json") {
		var tools []struct {
			Name        string
			InputSchema schema
		}
		data, err := os.ReadFile(snapshot)
		must(t, err)
		must(t, json.Unmarshal(data, &tools))
		for _, tool := range tools {
			now = append(now, tool.InputSchema.facts(strings.TrimSuffix(filepath.Base(snapshot), ".json")+"/"+tool.Name)...)
		}
	}
	slices.Sort(now)
	before := strings.Split(strings.TrimSpace(recorded(t, "tools.txt", strings.Join(now, "\n")+"\n")), "\n")
	for _, change := range incompatible(before, now) {
		t.Error(change)
	}
}

func TestWhichChangesToASchemaAreIncompatible(t *testing.T) {
	const before = `{"required":["a"],"properties":{"a":{"type":"string"},"b":{"items":{"enum":["x","y"]}}}}`
	facts := func(text string) []string {
		var s schema
		must(t, json.Unmarshal([]byte(text), &s))
		return s.facts("tool")
	}
	for _, c := range []struct {
		old, new string
		breaks   bool
	}{
		{`"b"`, `"c"`, true},
		{`"string"`, `"integer"`, true},
		{`["a"]`, `["a","b"]`, true},
		{`"x",`, ``, true},
		{`"string"`, `"string","enum":["x"]`, true},
		{`["a"]`, `[]`, false},
		{`"x",`, `"x","z",`, false},
		{`"b"`, `"c":{"required":["d"]},"b"`, false},
	} {
		if changes := incompatible(facts(before), facts(strings.Replace(before, c.old, c.new, 1))); (len(changes) > 0) != c.breaks {
			t.Errorf("%s becoming %s gave %q", c.old, c.new, changes)
		}
	}
}
