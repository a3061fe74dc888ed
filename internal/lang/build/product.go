package build

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/toolchain"
	"github.com/sandpit/sandpit/internal/wire"
)

// maxProduct bounds what the server holds in memory for one build.
const maxProduct = 64 << 20

// A Product is a built program.
type Product struct {
	// Files belong in toolchain.OutDir. They are copied there, so that no run can change another's.
	Files []sandbox.File
	// Warnings are what the compiler printed.
	Warnings string
	// Cached says that this call ran no compiler.
	Cached bool
}

// canRun says whether the product has what the row's run command starts.
func (p *Product) canRun(l *toolchain.Language) bool {
	program, isBuilt := strings.CutPrefix(l.Run[0], "{out}/")
	return slices.ContainsFunc(p.Files, func(file sandbox.File) bool {
		return !isBuilt || file.Path == program && file.Executable
	})
}

// Collect fetches what the build left in toolchain.OutDir.
func (s *Step) Collect(ctx context.Context) (*Product, error) {
	ctx, cancel := context.WithTimeout(ctx, defaultTimeout)
	defer cancel()
	files, err := s.FetchAll(ctx, toolchain.OutDir(s.Dirs), maxProduct)
	if errors.Is(err, safefs.ErrTooLarge) {
		reason := fmt.Sprintf("error: the built program is past the limit of %d MiB or %d files",
			maxProduct>>20, wire.MaxListed-2)
		return nil, Reject(s.diagnostics(), reason)
	}
	if err != nil {
		return nil, fmt.Errorf("fetching the built program: %w", err)
	}
	files = slices.DeleteFunc(files, func(file sandbox.File) bool { return file.Path == Placeholder })
	return &Product{Files: files, Warnings: s.diagnostics()}, nil
}

// A product is saved as one file, so that no name of a compiler's choosing
// reaches the host's disk: a line of JSON, the files' bytes, and a checksum.
const productFile = "product"

type header struct {
	Files    []sandbox.FileInfo
	Warnings string
}

func (p *Product) save(dir string) error {
	h := header{Warnings: p.Warnings}
	for _, file := range p.Files {
		h.Files = append(h.Files, sandbox.FileInfo{Path: file.Path, Size: int64(len(file.Data)), Executable: file.Executable})
	}
	file, err := os.Create(filepath.Join(dir, productFile))
	if err != nil {
		return err
	}
	sum := crc32.NewIEEE()
	out := io.MultiWriter(file, sum)
	err = json.NewEncoder(out).Encode(h)
	for _, file := range p.Files {
		if err == nil {
			_, err = out.Write(file.Data)
		}
	}
	if err == nil {
		_, err = file.Write(sum.Sum(nil))
	}
	return errors.Join(err, file.Close())
}

func load(dir string) (*Product, error) {
	data, err := os.ReadFile(filepath.Join(dir, productFile))
	if err != nil {
		return nil, err
	}
	damaged := errors.New("it is damaged")
	end := len(data) - crc32.Size
	if end < 0 || crc32.ChecksumIEEE(data[:end]) != binary.BigEndian.Uint32(data[end:]) {
		return nil, damaged
	}
	line, data, _ := bytes.Cut(data[:end], []byte("\n"))
	var h header
	if json.Unmarshal(line, &h) != nil {
		return nil, damaged
	}
	p := &Product{Warnings: h.Warnings, Cached: true}
	for _, file := range h.Files {
		if file.Size < 0 || file.Size > int64(len(data)) {
			return nil, damaged
		}
		p.Files = append(p.Files, sandbox.File{Path: file.Path, Data: data[:file.Size:file.Size], Executable: file.Executable})
		data = data[file.Size:]
	}
	return p, nil
}
