package sandbox_test

import (
	"bytes"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/wire"
)

func TestEveryFileIsListed(t *testing.T) {
	box := start(t, sandbox.Spec{})
	// The paths alone are more than a frame holds.
	exit, output := run(t, box, bash(`mkdir "$1"; for i in {1..12500}; do : >"$1/$1$i"; done`, strings.Repeat("n", 200)))
	if len(exit.Files) != 12500 || exit.Omitted != (sandbox.Omitted{}) {
		t.Errorf("got %d files, %+v, %s", len(exit.Files), exit.Omitted, output)
	}
	if files, err := box.List(t.Context(), box.Dirs.Workspace); len(files) != 12500 {
		t.Errorf("List gave %d files, %v", len(files), err)
	}
	if exit, _ := run(t, box, bash(`: >later`)); len(exit.Files) != 1 {
		t.Errorf("the next process made %d files", len(exit.Files))
	}
}

func TestUnusualFilesAreListedAndFetched(t *testing.T) {
	box := start(t, sandbox.Spec{})
	exit, output := run(t, box, bash(`mkdir $'d\xff'; printf latin >$'d\xff/caf\xe9'; touch -d @0 epoch`))
	if diff := cmp.Diff([]sandbox.FileInfo{{Path: "d\xff/caf\xe9", Size: 5}, {Path: "epoch"}}, exit.Files); diff != "" {
		t.Error(diff, output)
	}
	var data bytes.Buffer
	if err := box.Fetch(t.Context(), box.Dirs.Workspace, "d\xff/caf\xe9", 5, &data); data.String() != "latin" {
		t.Errorf("got %q, %v", &data, err)
	}
}

func TestWhatIsLeftOutIsCounted(t *testing.T) {
	box := start(t, sandbox.Spec{})
	exit, output := run(t, box, bash(`ln -s a link; ln -s a node_modules; mkfifo pipe
		mkdir shut; : >shut/in; : >locked; chmod 0 locked shut
		for i in 1 2 3 4; do mkdir "$1"; cd "$1"; done; : >"$1"`, strings.Repeat("n", 250)))
	left := exit.Omitted
	// The guest of some tiers reads whatever the permissions are.
	if left.Special.Count != 2 || left.TooLong.Count != 1 || len(exit.Files)+left.Unreadable.Count != 2 {
		t.Errorf("got %v, %+v, %s", exit.Files, left, output)
	}
	for _, file := range exit.Files {
		if err := box.Fetch(t.Context(), box.Dirs.Workspace, file.Path, 1, new(bytes.Buffer)); err != nil {
			t.Error(err)
		}
	}
	if _, err := box.FetchAll(t.Context(), box.Dirs.Workspace, 1<<20); err == nil || !strings.Contains(err.Error(), "too long") {
		t.Errorf("FetchAll gave %v", err)
	}
	if exit, _ := run(t, box, bash(`true`)); exit.Omitted.Special.Count != 0 {
		t.Errorf("the same links were counted again: %+v", exit.Omitted)
	}
}

func TestEndlessListingEndsTheSandbox(t *testing.T) {
	for _, file := range []wire.File{{}, {Path: strings.Repeat("n", 1000)}} {
		ours, theirs := net.Pipe()
		go func() {
			defer theirs.Close()
			conn := wire.NewConn(theirs, theirs)
			setup, _ := conn.Receive()
			batch := wire.Encode(slices.Repeat([]wire.File{file}, 1000))
			for range min(wire.MaxListed/1000, wire.MaxListedBytes/len(batch)) * 11 / 10 {
				_ = conn.Send(wire.Listing, setup.ID, batch)
			}
		}()
		guest := sandbox.Guest{Stream: ours, Release: func() error { return nil }}
		if _, err := sandbox.Attach(t.Context(), guest, sandbox.Spec{}); err == nil || !strings.Contains(err.Error(), "too many files") {
			t.Errorf("got %v", err)
		}
	}
}
