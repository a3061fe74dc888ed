package mcpserver

import (
	"bytes"
	"image"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/mcptest"
)

// writePNG defines a Python function that writes noise, which no encoder can shrink.
const writePNG = `import os, struct, zlib
def png(name, side):
    chunk = lambda kind, data: struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
    rows = b"".join(b"\0" + os.urandom(3 * side) for _ in range(side))
    head = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    with open(name, "wb") as f:
        f.write(b"\x89PNG\r\n\x1a\n" + head + chunk(b"IDAT", zlib.compress(rows, 0)) + chunk(b"IEND", b""))
`

func blocks[T mcp.Content](reply mcptest.Reply) (found []T) {
	for _, block := range reply.Content {
		if block, ok := block.(T); ok {
			found = append(found, block)
		}
	}
	return found
}

// idIn reads the id as a model would, from the text.
func idIn(reply mcptest.Reply) string {
	_, rest, _ := strings.Cut(reply.Text, "\nid: ")
	id, _, _ := strings.Cut(rest, "\n")
	return id
}

func TestFilesComeBack(t *testing.T) {
	c := connect(t, sandpit.Policy{})

	t.Run("pictures once each, scaled to fit together", func(t *testing.T) {
		reply := c.Call(t, "run_code", python(writePNG+`
png("a.png", 500); png("b.png", 500); png("icon.png", 8); open("broken.png", "wb").write(b"\x89PNG\r\n\x1a\n")
open("copy.png", "wb").write(open("icon.png", "rb").read()); print("drawn")`))
		wantText(t, reply, "drawn", "a.png", "broken.png is not shown", idIn(reply))
		images := blocks[*mcp.ImageContent](reply)
		if len(images) != 3 || reply.StructuredContent != nil {
			t.Fatalf("%d images, structured half %v", len(images), reply.StructuredContent != nil)
		}
		for _, block := range images {
			if _, format, err := image.Decode(bytes.NewReader(block.Data)); err != nil || block.MIMEType != "image/"+format {
				t.Errorf("%s labelled %s: %v", format, block.MIMEType, err)
			}
		}
		if again := c.Call(t, "read_file", args{"id": idIn(reply), "path": "a.png"}); len(blocks[*mcp.ImageContent](again)) != 1 {
			t.Errorf("read_file gave %s", again.Text)
		}
	})
	t.Run("only the first of many pictures", func(t *testing.T) {
		reply := c.Call(t, "run_code", python(writePNG+`for i in range(13): png(f"{i}.png", 4)`))
		if wantText(t, reply, "3 more pictures"); len(blocks[*mcp.ImageContent](reply)) != maxMedia {
			t.Errorf("%d blocks", len(reply.Content))
		}
	})
	t.Run("sound as audio, or in parts when it is too long", func(t *testing.T) {
		reply := c.Call(t, "run_code", python(`import wave
for name, seconds in ("beep.wav", 1), ("long é.wav", 120):
    with wave.open(name, "w") as w:
        w.setparams((1, 1, 8000, 0, "NONE", "")); w.writeframes(b"\0\xff" * 4000 * seconds)`))
		sounds := blocks[*mcp.AudioContent](reply)
		if wantText(t, reply, "long é.wav is not shown"); len(sounds) != 1 || len(sounds[0].Data) != 8044 || reply.StructuredContent != nil {
			t.Fatalf("got %d sounds: %s", len(sounds), reply.Text)
		}
		var whole []byte
		for _, want := range []string{"for more, pass offset", "the end"} {
			part := c.Call(t, "read_file", args{"id": idIn(reply), "path": "long é.wav", "offset": len(whole)})
			wantText(t, part, want)
			whole = append(whole, blocks[*mcp.EmbeddedResource](part)[0].Resource.Blob...)
		}
		if len(whole) != 960_044 || !bytes.HasPrefix(whole, []byte("RIFF")) {
			t.Errorf("the parts have %d bytes", len(whole))
		}
	})
	t.Run("a cut stream in pages of whole characters", func(t *testing.T) {
		_, result := run(t, c, python(`print("世界🙂" * 10_000)`))
		var whole string
		for offset := int64(0); ; {
			var page filePage
			c.Call(t, "read_file", args{"id": result.ID, "path": ":stdout", "offset": offset}).Decode(t, &page)
			if whole, offset = whole+page.Content, page.NextOffset; offset == 0 {
				break
			}
		}
		if !result.Truncated || whole != strings.Repeat("世界🙂", 10_000)+"\n" {
			t.Errorf("truncated %v; the pages have %d bytes", result.Truncated, len(whole))
		}
	})
	t.Run("nothing else", func(t *testing.T) {
		_, result := run(t, c, python(`open("empty", "w").close(); open("a.txt", "w").write("text")`))
		for path, want := range map[string]string{"a.txt": "text", "empty": "(empty)"} {
			if reply := c.Call(t, "read_file", args{"id": result.ID, "path": path}); reply.Text != want {
				t.Errorf("%s: got %q", path, reply.Text)
			}
		}
		for _, arguments := range []args{
			{"id": result.ID, "path": "absent"}, {"id": result.ID, "path": "../a.txt"}, {"id": "invented", "path": "a.txt"},
			{"id": result.ID, "path": "a.txt", "offset": 5}, {"id": result.ID, "path": "a.txt", "offset": -1},
		} {
			if reply := c.Call(t, "read_file", arguments); !reply.IsError || !strings.HasPrefix(reply.Text, "status: refused") {
				t.Errorf("%v: got %s", arguments, reply.Text)
			}
		}
	})
}
