package compat

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/mcptest"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

type args = map[string]any

func connect(t *testing.T, name string, policy sandpit.Policy) mcptest.Client {
	surface, err := Lookup(name)
	if err != nil {
		t.Fatal(err)
	}
	server, err := surface.Server(sandpittest.Runner(t, surface.Policy(sandpittest.Policy(policy))))
	if err != nil {
		t.Fatal(err)
	}
	return mcptest.Connect(t, server, nil)
}

func TestToolsMatchTheirSnapshots(t *testing.T) {
	for _, name := range Names() {
		connect(t, name, sandpit.Policy{Isolation: "auto"}).MatchSnapshot(t, filepath.Join("testdata", name+".json"))
	}
}

// A transcript has pairs of lines, each under the last "# title":
//
//	-> TOOL ARGUMENTS    code that starts with @ names a file in examples/migrating
//	<- TEXT              or "<! TEXT" for isError; TEXT may be quoted, and … stands for anything
func TestTranscripts(t *testing.T) {
	for _, name := range Names() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			transcript, err := os.ReadFile(filepath.Join("testdata", name+".txt"))
			if err != nil {
				t.Fatal(err)
			}
			c := connect(t, name, sandpit.Policy{})
			var title string
			var reply mcptest.Reply
			for line := range strings.Lines(string(transcript)) {
				switch mark, rest, _ := strings.Cut(strings.TrimSpace(line), " "); mark {
				case "#":
					title = rest
				case "->":
					tool, arguments, _ := strings.Cut(rest, " ")
					reply = c.Call(t, tool, withExample(t, name, arguments))
				case "<-", "<!":
					if !matches(rest, reply.Text) || reply.IsError != (mark == "<!") || len(reply.Content) != 1 || reply.StructuredContent != nil {
						t.Errorf("%s\nwant %s got isError %v and %s", title, line, reply.IsError, reply.Text)
					}
				case "":
				default:
					t.Fatalf("bad line %q", line)
				}
			}
		})
	}
}

func withExample(t *testing.T, surface, text string) (arguments args) {
	if err := json.Unmarshal([]byte(text), &arguments); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	if code, _ := arguments["code"].(string); strings.HasPrefix(code, "@") {
		source, err := os.ReadFile(filepath.Join("../../../examples/migrating", surface, code[1:]))
		if err != nil {
			t.Fatal(err)
		}
		arguments["code"] = string(source)
	}
	return arguments
}

func matches(want, got string) bool {
	if unquoted, err := strconv.Unquote(want); err == nil {
		want = unquoted
	}
	return regexp.MustCompile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(want), "…", ".*") + `$`).MatchString(got)
}
