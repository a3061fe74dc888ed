package maven

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/sandpit/sandpit/internal/text"
)

// An xmlError says where a document is broken. Its reason may quote the document.
type xmlError struct {
	line   int
	reason string
}

func (e *xmlError) Error() string { return fmt.Sprintf("line %d: %s", e.line, e.reason) }

// decodeXML reads a document as Maven does, which knows HTML's entities. Its error is an *xmlError.
func decodeXML(data []byte, into any) error {
	if decoded, err := text.Decode(data); err == nil {
		data = []byte(decoded)
	}
	if !utf8.Valid(data) {
		// The other encodings of old POMs all agree with this one on coordinates.
		data, _ = charmap.ISO8859_1.NewDecoder().Bytes(data)
	}
	decoder := xml.NewDecoder(bytes.NewReader(data))
	decoder.Entity = xml.HTMLEntity
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	err := decoder.Decode(into)
	if err == nil {
		return nil
	}
	line, _ := decoder.InputPos()
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		return &xmlError{syntax.Line, syntax.Msg}
	} else if errors.Is(err, io.EOF) {
		return &xmlError{line, "it holds no XML element"}
	}
	return &xmlError{line, err.Error()}
}

// A value is an element's text, without the spaces around it.
type value string

func (v *value) UnmarshalText(data []byte) error {
	*v = value(bytes.TrimSpace(data))
	return nil
}

func (v value) isTrue() bool  { return strings.EqualFold(string(v), "true") }
func (v value) isFalse() bool { return v != "" && !v.isTrue() }

// An element is one whose name is not known beforehand.
type element struct {
	XMLName xml.Name
	Text    string `xml:",chardata"`
}

// interpolate replaces each ${NAME} that has a value, also within those values.
func interpolate(v value, lookup func(name string) (string, bool)) string {
	// The bounds end a circle of properties, and one that doubles at each turn.
	const most, longest = 64, 4096
	done, rest := "", string(v)
	for range most {
		before, after, _ := strings.Cut(rest, "${")
		name, after, closed := strings.Cut(after, "}")
		if !closed || len(rest) > longest {
			break
		}
		if found, ok := lookup(name); ok && len(found) <= longest {
			done, rest = done+before, found+after
		} else {
			done, rest = done+before+"${"+name+"}", after
		}
	}
	return done + rest
}
