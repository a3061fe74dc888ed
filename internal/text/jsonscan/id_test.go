package jsonscan

import (
	"slices"
	"strings"
	"testing"
)

func TestTheIDIsFoundWhereverThePiecesEnd(t *testing.T) {
	message := []byte(`{"params":{"id":7,"text":"\\\"id\":8,}` + strings.Repeat("x", 300) + `\\"},"id" : "a\"b"}`)
	for size := 1; size <= len(message); size++ {
		var f IDFinder
		for piece := range slices.Chunk(message, size) {
			f.Scan(piece)
		}
		if string(f.ID) != `"a\"b"` {
			t.Fatalf("in pieces of %d bytes, found %s", size, f.ID)
		}
	}
}
