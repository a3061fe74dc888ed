package tool

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestCutTextFitsOnceEncodedAndKeepsBothEnds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOfN(rapid.RuneFrom([]rune("a<\"\n\x00é世🙂\u2028\ufffd")), 0, 300, -1).Draw(t, "text")
		limit := rapid.IntRange(60, 900).Draw(t, "limit")
		cut := Cut(text, limit)
		encoded, _ := json.Marshal(cut)
		if len(encoded)-len(`""`) > limit || !utf8.ValidString(cut) {
			t.Fatalf("%s does not fit", encoded)
		}
		head, tail, marked := strings.Cut(cut, "\n[... middle cut to fit the reply ...]\n")
		if marked != (Size(text) > limit) || !strings.HasPrefix(text, head) || !strings.HasSuffix(text, tail) || marked && (head == "" || tail == "") {
			t.Fatalf("cut to %q", cut)
		}
	})
}

func TestSharesFillTheRoomAndNoMore(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sizes := rapid.SliceOfN(rapid.IntRange(0, 100), 1, 5).Draw(t, "sizes")
		room := rapid.IntRange(0, 300).Draw(t, "room")
		share := Share(room, sizes...)
		taken, wanted := 0, 0
		for _, size := range sizes {
			taken, wanted = taken+min(size, share), wanted+size
		}
		if taken > room || wanted <= room && taken != wanted || wanted > room && taken <= room-len(sizes) {
			t.Fatalf("a share of %d takes %d", share, taken)
		}
	})
}
