package mcpserver

import (
	"fmt"
	"slices"
	"testing"

	"github.com/sandpit/sandpit"
)

func TestEachHalfCountsTheFilesThatItDoesNotList(t *testing.T) {
	c := connect(t, sandpit.Policy{})
	reply, result := run(t, c, python(`for n in range(2000): open(f"{n:0250}", "w").close()
with open(b"\xe9", "w") as f: f.write("latin")`))
	wantText(t, reply, "and 1901 more\n")
	if want := fmt.Sprintf("%d more files are not listed", 2001-len(result.Files)); !slices.Contains(result.Notes, want) {
		t.Errorf("%d files are listed, with the notes %q", len(result.Files), result.Notes)
	}
	wantText(t, c.Call(t, "read_file", args{"id": result.ID, "path": "\ufffdE9"}), "latin")
}
