package patch

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"hash"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/diff"
)

// The modes that git knows.
const modeFile, modeExecutable, modeLink = "100644", "100755", "120000"

// maxLines bounds the memory that comparing lines takes. A file with more is sent whole.
const maxLines = 500_000

// A version is one side of a change. It has no mode where there is no file.
type version struct {
	mode string
	data []byte
}

// isText is false for other encodings too, since a patch has to pass through JSON unharmed.
func (v version) isText() bool {
	return utf8.Valid(v.data) && bytes.IndexByte(v.data, 0) < 0 && bytes.Count(v.data, []byte("\n")) <= maxLines
}

// id is the name of git's object, which git checks before and after it applies a binary patch.
func (v version) id(newHash func() hash.Hash) []byte {
	h := newHash()
	if v.mode == "" {
		return make([]byte, h.Size())
	}
	fmt.Fprintf(h, "blob %d\x00", len(v.data))
	h.Write(v.data)
	return h.Sum(nil)
}

// format gives one file's part of a patch, or nothing if it is unchanged.
func format(name string, old, now version, newHash func() hash.Hash) []byte {
	sameData := bytes.Equal(old.data, now.data)
	if old.mode == now.mode && sameData {
		return nil
	}
	if old.mode != "" && now.mode != "" && (old.mode == modeLink) != (now.mode == modeLink) {
		return append(format(name, old, version{}, newHash), format(name, version{}, now, newHash)...)
	}
	from, to := quote("a/"+name), quote("b/"+name)
	text := fmt.Appendf(nil, "diff --git %s %s\n", from, to)
	var sameMode string
	switch {
	case old.mode == "":
		text, from = fmt.Appendf(text, "new file mode %s\n", now.mode), "/dev/null"
	case now.mode == "":
		text, to = fmt.Appendf(text, "deleted file mode %s\n", old.mode), "/dev/null"
	case old.mode != now.mode:
		text = fmt.Appendf(text, "old mode %s\nnew mode %s\n", old.mode, now.mode)
	default:
		sameMode = " " + now.mode
	}
	if sameData {
		return text
	}
	if !old.isText() || !now.isText() {
		text = fmt.Appendf(text, "index %x..%x%s\n", old.id(newHash), now.id(newHash), sameMode)
		return appendBinary(text, now.data)
	}
	text = fmt.Appendf(text, "index %.6x..%.6x%s\n", old.id(newHash), now.id(newHash), sameMode)
	// Its first line is a header of its own.
	_, hunks, _ := bytes.Cut(diff.Diff(endName(from), old.data, endName(to), now.data), []byte("\n"))
	return append(text, hunks...)
}

// endName marks where a name with a space ends, as git does.
func endName(name string) string {
	if strings.Contains(name, " ") {
		return name + "\t"
	}
	return name
}

// quote writes a name as git does by default: in C's way, unless it is all plain ASCII.
func quote(name string) string {
	var quoted []byte
	for _, c := range []byte(name) {
		switch {
		case c == '"' || c == '\\':
			quoted = append(quoted, '\\', c)
		case c < ' ' || c > '~':
			quoted = fmt.Appendf(quoted, `\%03o`, c)
		default:
			quoted = append(quoted, c)
		}
	}
	if len(quoted) == len(name) {
		return name
	}
	return `"` + string(quoted) + `"`
}

// appendBinary adds the whole of data, deflated, in git's base 85. Each line begins with a letter for its count of bytes.
func appendBinary(text, data []byte) []byte {
	const lengths = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	const digits = "0123456789" + lengths + "!#$%&()*+-;<=>?@^_`{|}~"
	var deflated bytes.Buffer
	w, _ := zlib.NewWriterLevel(&deflated, zlib.BestSpeed) // The level is valid, and a buffer never fails.
	_, _ = w.Write(data)
	w.Close()
	text = fmt.Appendf(text, "GIT binary patch\nliteral %d\n", len(data))
	for line := range slices.Chunk(deflated.Bytes(), len(lengths)) {
		text = append(text, lengths[len(line)-1])
		for group := range slices.Chunk(line, 4) {
			var padded [4]byte
			copy(padded[:], group)
			n := binary.BigEndian.Uint32(padded[:])
			for place := uint32(85 * 85 * 85 * 85); place > 0; place /= 85 {
				text = append(text, digits[n/place%85])
			}
		}
		text = append(text, '\n')
	}
	return append(text, '\n')
}
