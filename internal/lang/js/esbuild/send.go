package esbuild

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"unicode/utf8"
)

// A heading is a Request without its sources' texts, as one line of JSON. The texts
// follow as they are, since the host would hold their JSON in memory several times over.
type heading struct {
	Request
	Sizes []int
}

// Send writes the request for an analyzer.
func (r Request) Send(w io.Writer) error {
	head := heading{Request: r}
	head.Sources = slices.Clone(r.Sources)
	for i, source := range r.Sources {
		head.Sources[i].Text, head.Sizes = "", append(head.Sizes, len(source.Text))
	}
	out := bufio.NewWriterSize(w, 16<<10)
	if err := json.NewEncoder(out).Encode(head); err != nil {
		return err
	}
	for _, source := range r.Sources {
		_, _ = out.WriteString(source.Text) // Flush repeats the first error.
	}
	return out.Flush()
}

func receive(in *bufio.Reader) (Request, error) {
	var head heading
	line, err := in.ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(line, &head)
	}
	for i := 0; i < len(head.Sizes) && err == nil; i++ {
		data := make([]byte, head.Sizes[i])
		_, err = io.ReadFull(in, data)
		// Each invalid byte becomes U+FFFD, as in the rest of the request.
		if head.Sources[i].Text = string(data); !utf8.Valid(data) {
			head.Sources[i].Text = string(bytes.Runes(data))
		}
	}
	return head.Request, err
}
