package sandbox

import (
	"github.com/sandpit/sandpit/internal/wire"
)

const inputName = "stdin"

// InputPath is where the sandbox's input file lies.
func (d Dirs) InputPath() string { return d.Private + "/" + inputName }

// NewInput gives the sandbox an empty, read-only input file, in place of any
// earlier one. Like Put, it does not wait to hear of it.
func (b *Box) NewInput() error {
	target, err := b.Dirs.locate(b.Dirs.Private, inputName)
	if err != nil {
		return err
	}
	return b.sent(b.conn.Queue(wire.NewInput, 0, wire.Encode(target)))
}

// AddInput appends to the input file, which a process may already have as its standard input.
func (b *Box) AddInput(content Content) error {
	if content.size == 0 {
		return nil
	}
	return b.sendContent(content, func(data []byte, _ bool) error { return b.conn.Queue(wire.Input, 0, data) })
}

// Feed writes content to the process's Stdin, of which it need not read all, and closes that.
// After a *ContentError, Stdin stays open, so that the process cannot take a part for the whole.
func (p *Process) Feed(content Content) error {
	err := content.eachChunk(func(data []byte, _ bool) error {
		_, err := p.Stdin.Write(data)
		return err
	})
	if IsContentError(err) {
		return err
	}
	p.Stdin.Close()
	return nil
}

type input struct{ stream *wire.Stream }

func (i input) Write(p []byte) (int, error) { return i.stream.Write(p) }
func (i input) Close() error                { return i.stream.CloseWrite() }
