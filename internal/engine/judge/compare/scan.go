package compare

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unicode/utf8"
)

var newline = []byte{'\n'}

// commonPrefix returns the length of what a and b both start with, in whole characters.
func commonPrefix(a, b []byte) int {
	n := equalBytes(a, b)
	if n < len(a) && !utf8.RuneStart(a[n]) || n < len(b) && !utf8.RuneStart(b[n]) {
		for i := n - 1; i >= 0 && i > n-utf8.UTFMax; i-- {
			if !utf8.FullRune(a[i:n]) {
				return i
			}
		}
	}
	return n
}

func equalBytes(a, b []byte) int {
	// A difference is mostly near or very far, so blocks are tried only after a stretch of equal words.
	const stretch, block = 64, 1024
	n, size := 0, min(len(a), len(b))
	for n+8 <= size {
		if differing := binary.LittleEndian.Uint64(a[n:]) ^ binary.LittleEndian.Uint64(b[n:]); differing != 0 {
			return n + bits.TrailingZeros64(differing)/8
		}
		if n += 8; n == stretch {
			for n+block <= size && bytes.Equal(a[n:n+block], b[n:n+block]) {
				n += block
			}
		}
	}
	for n < size && a[n] == b[n] {
		n++
	}
	return n
}

// isSpace is C's isspace, by which contest judges split tokens.
func isSpace(b byte) bool { return b == ' ' || b-'\t' <= '\r'-'\t' }

func spaceLength(p []byte) int {
	n := 0
	for n < len(p) && isSpace(p[n]) {
		n++
	}
	return n
}

// The lowest and the top bit of each byte in a word.
const ones, tops uint64 = 0x0101010101010101, 0x8080808080808080

// tokenBytes is !isSpace for p's first eight bytes at once, with each answer in its byte's top bit.
func tokenBytes(p []byte) uint64 {
	word := binary.LittleEndian.Uint64(p)
	low := word &^ tops
	notBlank := (low ^ ' '*ones) + 0x7f*ones
	notTabToReturn := ^(low + (0x80-'\t')*ones) | (low + (0x7f-'\r')*ones)
	return (word | notBlank&notTabToReturn) & tops
}

func tokenLength(p []byte) int {
	n := 0
	for ; n+8 <= len(p); n += 8 {
		if spaces := tops &^ tokenBytes(p[n:]); spaces != 0 {
			return n + bits.TrailingZeros64(spaces)/8
		}
	}
	for n < len(p) && !isSpace(p[n]) {
		n++
	}
	return n
}

// countTokens counts the tokens that begin in p. inToken says whether the byte before p is part of one.
func countTokens(p []byte, inToken bool) int {
	var count int
	var before uint64
	if inToken {
		before = 0x80
	}
	for ; len(p) >= 8; p = p[8:] {
		token := tokenBytes(p)
		// The product's top byte is the sum of all eight.
		count += int((token &^ (token<<8 | before)) >> 7 * ones >> 56)
		before = token >> 56
	}
	inToken = before != 0
	for _, b := range p {
		if !inToken && !isSpace(b) {
			count++
		}
		inToken = !isSpace(b)
	}
	return count
}
