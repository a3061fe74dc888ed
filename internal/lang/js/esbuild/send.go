package esbuild

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/sandpit/sandpit/internal/text"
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

// A replyHeading is a Reply without its modules, as one line of JSON. Their JSON
// follows, and the host passes it to the driver without decoding it.
type replyHeading struct {
	Reply
	ModulesSize int
}

func (r Reply) send(w io.Writer) (err error) {
	var modules []byte
	if len(r.Modules) > 0 {
		if modules, err = json.Marshal(r.Modules); err != nil {
			return err
		}
	}
	out := bufio.NewWriterSize(w, 16<<10)
	if err := json.NewEncoder(out).Encode(replyHeading{r, len(modules)}); err != nil {
		return err
	}
	_, _ = out.Write(modules) // Flush repeats the error.
	return out.Flush()
}

// ErrTooLarge is a reply past the reader's limit.
var ErrTooLarge = errors.New("the analyzer's reply is too large")

// ReceiveReply reads an analyzer's reply of at most limit bytes.
func ReceiveReply(r io.Reader, limit int) (Reply, error) {
	limited := &io.LimitedReader{R: r, N: int64(limit)}
	in := bufio.NewReader(limited)
	var head replyHeading
	line, err := in.ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(line, &head)
	}
	switch {
	case err != nil && limited.N == 0, head.ModulesSize < 0, head.ModulesSize > limit-len(line):
		return Reply{}, ErrTooLarge
	case err != nil:
		return Reply{}, err
	}
	modules := make([]byte, head.ModulesSize)
	if _, err := io.ReadFull(in, modules); err != nil {
		return Reply{}, err
	}
	head.ModulesJSON = text.ViewString(modules)
	return head.Reply, nil
}
