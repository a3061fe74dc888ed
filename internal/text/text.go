// Package text reads files as editors and shells save them: UTF-8 with or
// without a byte order mark, and UTF-16 with one.
package text

import (
	"bytes"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// BOM is the byte order mark in UTF-8.
const BOM = "\ufeff"

// TrimBOM returns UTF-8 data without its byte order mark.
func TrimBOM(data []byte) []byte { return bytes.TrimPrefix(data, []byte(BOM)) }

// Decode returns data as UTF-8. Data with no byte order mark is unchanged.
func Decode(data []byte) (string, error) {
	decoded, err := DecodeBytes(data)
	return string(decoded), err
}

// DecodeBytes is Decode that copies only UTF-16.
func DecodeBytes(data []byte) ([]byte, error) {
	if !bytes.HasPrefix(data, []byte("\xff\xfe")) && !bytes.HasPrefix(data, []byte("\xfe\xff")) {
		return TrimBOM(data), nil
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return decoded, err
}

// NewReader is Decode for a stream.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// WholeRunes drops a character that the end of data cuts in two.
func WholeRunes(data []byte) []byte {
	for i := len(data) - 1; i >= 0 && i > len(data)-utf8.UTFMax; i-- {
		if utf8.RuneStart(data[i]) {
			if !utf8.FullRune(data[i:]) {
				return data[:i]
			}
			break
		}
	}
	return data
}
