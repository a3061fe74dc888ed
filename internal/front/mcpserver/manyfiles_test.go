package mcpserver

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit"
)

// filesNamed takes paths, and for one with a verb makes 100 that are numbered.
func filesNamed(paths string) (files []sandpit.FileInfo) {
	for path := range strings.FieldsSeq(paths) {
		for n := range 1 + 199*strings.Count(path, "%") {
			name := strings.Replace(path, "%", fmt.Sprintf("%03d", n), 1)
			files = append(files, sandpit.FileInfo{Path: name, Size: 1, MIMEType: "image/png", SavedAs: "/out/" + name})
		}
	}
	return files
}

func pathsOf(files []sandpit.FileInfo) (paths []string) {
	for _, file := range files {
		paths = append(paths, file.Path)
	}
	return paths
}

func TestALongListIsSummedUpAndItsLoneFilesKeepTheirNames(t *testing.T) {
	for paths, want := range map[string]string{
		"a b/c":                            "a b/c",
		"%.png report.md":                  "report.md *.png=200",
		"a/b/%.png a/b/%.txt a/index.html": "a/index.html a/b/*.png=200 a/b/*.txt=200",
		"deep/er/%.png":                    "deep/er/=200",
		"%/data.csv summary.csv":           "summary.csv */=200",
		"part.% notes/a.md":                "./=201",
		"out/part.% notes/a.md notes/b.md": "notes/a.md notes/b.md out/=200",
	} {
		list := listFiles(filesNamed(paths), maxHalf)
		got := pathsOf(list.files)
		for _, group := range list.groups {
			got = append(got, fmt.Sprintf("%s=%d", group.Pattern, group.Count))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %s", paths, got, want)
		}
	}
	const want = "f/ (200 files, 200 bytes) from f/000.png to f/199.png saved in /out/f/\n"
	if got := listFiles(filesNamed("f/%.png"), maxHalf).String(); got != want {
		t.Errorf("got %q", got)
	}
	if list := listFiles(filesNamed(strings.Repeat("x", 900) + "%")[:40], 5000); list.size() > 5000 || list.groups[0].Count != 40 {
		t.Errorf("long names take %d bytes", list.size())
	}
}

func TestOnlyToolsFilesAndIconsAreLeftOut(t *testing.T) {
	const shown = "chart.png coverage/depth.png site/favicon.png site/favicon_32.png node_modules.png a/.git"
	files, note := withoutToolFolders(filesNamed(shown + ` .git/HEAD a/__pycache__/b.pyc env/pyvenv.cfg env/share/logo.png
		htmlcov/favicon_32_cb_58284776.png htmlcov/keybd_closed_cb_ce680311.png coverage/favicon.png coverage/sort-arrow-sprite.png`))
	if len(files) != 10 || note != "not listed: 4 files in .git, __pycache__, env" {
		t.Errorf("got %q and %q", pathsOf(files), note)
	}
	if media, notes := new(service).chooseMedia(client{}, files, files); strings.Join(pathsOf(media), " ") != shown || notes != nil {
		t.Errorf("the pictures are %q, with the notes %q", pathsOf(media), notes)
	}
}

func TestWhatIsNotListedCanBeFoundAndRead(t *testing.T) {
	c := connect(t, sandpit.Policy{})
	reply := c.Call(t, "run_code", args{"language": "python", "session": "new", "code": writePNG + `
os.makedirs("node_modules/a"); os.mkdir("parts"); png("node_modules/a/logo.png", 2)
for name in [f"parts/{n:0250}" for n in range(300)] + [b"parts/\xe9", "report.md"]:
    with open(name, "w") as f: f.write("content")`})
	var result runReply
	reply.Decode(t, &result)
	if !slices.Equal(pathsOf(result.Files), []string{"report.md"}) || len(result.MoreFiles) != 1 || result.MoreFiles[0].Count != 301 {
		t.Fatalf("got %+v", result)
	}
	wantText(t, reply, append(result.Notes, "report.md", "parts/ (301 files", "1 file in node_modules", "lists any folder")...)
	for _, id := range []string{result.ID, result.Session} {
		read := func(path string, offset int) args { return args{"id": id, "path": path, "offset": offset} }
		for _, top := range []string{".", "/workspace/"} {
			wantText(t, c.Call(t, "read_file", read(top, 0)), "node_modules/ (1 file)\n", "parts/ (301 files)\n", "report.md (")
		}
		wantText(t, c.Call(t, "read_file", read("node_modules/a", 0)), "node_modules/a/logo.png (image/png")
		wantText(t, c.Call(t, "read_file", read("parts/", 0)), "pass offset 32768")
		wantText(t, c.Call(t, "read_file", read("parts/", 2*textPage)), "parts/\ufffdE9 (")
		wantText(t, c.Call(t, "read_file", read("parts/\ufffdE9", 0)), "content")
		if logo := c.Call(t, "read_file", read("node_modules/a/logo.png", 0)); len(blocks[*mcp.ImageContent](logo)) != 1 {
			t.Errorf("got %s", logo.Text)
		}
	}
}
