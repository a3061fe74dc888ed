package spool

import (
	"bytes"
	"flag"
	"io"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// The same examples on every run, unless the command line names another seed.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	m.Run()
}

var markPattern = regexp.MustCompile(`\n\[\.\.\. (\d+) bytes cut \.\.\.\]\n`)

func never() bool { return false }

// split takes a text apart at its mark.
func split(text string) (head string, cut int, tail string) {
	at := markPattern.FindStringSubmatchIndex(text)
	if at == nil {
		return text, 0, ""
	}
	cut, _ = strconv.Atoi(text[at[2]:at[3]])
	return text[:at[0]], cut, text[at[1]:]
}

func TestTheHeadAndTailAreKeptWhateverTheLimitAndBudget(t *testing.T) {
	dir, source := t.TempDir(), make([]byte, 24*blockSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(source)
	rapid.Check(t, func(t *rapid.T) {
		budget := rapid.Int64Range(0, 16).Draw(t, "budget") * blockSize
		limit := rapid.Int64Range(4, 12).Draw(t, "limit") * blockSize
		size := rapid.IntRange(0, 23).Draw(t, "blocks")*blockSize + rapid.IntRange(0, blockSize).Draw(t, "bytes")
		store := NewStore(dir, budget, never)
		b, data := store.NewBuffer(limit), source[:size]
		for step, rest := rapid.IntRange(1000, 3*blockSize).Draw(t, "step"), data; len(rest) > 0; rest = rest[min(step, len(rest)):] {
			_, _ = b.Write(rest[:min(step, len(rest))])
		}
		all, err := io.ReadAll(b.Reader())
		head, cut, tail := split(string(all))
		kept := int64(len(head) + len(tail))
		switch {
		case err != nil || len(head)+cut+len(tail) != size:
			t.Fatalf("%d + %d + %d bytes of %d, error %v", len(head), cut, len(tail), size, err)
		case !bytes.HasPrefix(data, []byte(head)) || !bytes.HasSuffix(data, []byte(tail)):
			t.Fatal("what is kept is not the head and the tail")
		case kept > limit || store.size > budget:
			t.Fatalf("kept %d bytes, %d of them on disk", kept, store.size)
		case budget >= limit && cut > 0 && (int64(size) <= limit || kept <= limit-blockSize):
			t.Fatalf("kept only %d bytes", kept)
		case cut > 0 && min(len(head), len(tail)) < blockSize:
			t.Fatalf("kept a head of %d and a tail of %d", len(head), len(tail))
		}
		if b.Release(); store.file != nil {
			t.Fatal("the file outlived its last block")
		}
	})
}

func TestTextIsCutByCharacters(t *testing.T) {
	store := NewStore(t.TempDir(), 0, never)
	rapid.Check(t, func(t *rapid.T) {
		unit := rapid.StringOfN(rapid.RuneFrom([]rune("a\né世🙂")), 1, 9, -1).Draw(t, "unit")
		source := strings.Repeat(unit, rapid.IntRange(0, 200).Draw(t, "repeats"))
		limit := rapid.IntRange(1, 400).Draw(t, "limit")
		b := store.NewBuffer(1 << 20)
		_, _ = b.Write([]byte(source))
		text, wasCut := b.Text(limit)
		head, cut, tail := split(text)
		shown := utf8.RuneCountInString(head + tail)
		switch {
		case wasCut != (utf8.RuneCountInString(source) > limit) || wasCut != (cut > 0):
			t.Fatalf("cut = %v for %q", wasCut, text)
		case !strings.HasPrefix(source, head) || !strings.HasSuffix(source, tail) || len(head)+cut+len(tail) != len(source):
			t.Fatalf("%q is not the head and the tail", text)
		case shown > limit || limit >= 60 && utf8.RuneCountInString(text) > limit || wasCut && shown < limit-30:
			t.Fatalf("%d characters in %q", shown, text)
		}
	})
}

func TestEachInvalidByteBecomesAReplacementCharacter(t *testing.T) {
	b := NewStore(t.TempDir(), 0, never).NewBuffer(0)
	for _, piece := range []string{"a\xff\xfe", "\xe4\xb8", "\x96\x00"} {
		_, _ = b.Write([]byte(piece))
	}
	if text, _ := b.Text(0); text != "a\uFFFD\uFFFD世\x00" {
		t.Errorf("got %q", text)
	}
}

func TestAFloodTakesLittleMemoryAndMakesRoom(t *testing.T) {
	dir := t.TempDir()
	var old *Buffer
	store := NewStore(dir, 1<<20, func() bool {
		defer old.Release()
		written, _ := old.Size()
		return written > 0
	})
	old = store.NewBuffer(1 << 20)
	_, _ = old.Write(make([]byte, 1<<20))
	flood := store.NewBuffer(1 << 20)
	defer flood.Release()
	_, _ = flood.Write(make([]byte, 20<<20))
	if written, dropped := flood.Size(); written != 20<<20 || written-dropped != 1<<20 || flood.Memory() > MaxMemory {
		t.Errorf("of %d bytes, dropped %d and held %d in memory", written, dropped, flood.Memory())
	}
	if names, _ := os.ReadDir(dir); len(names) > 0 && !store.named {
		t.Errorf("a killed server would leave %v", names)
	}
}
