package sandpit

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/text"
)

// caseFiles finds the input and the expected output of a request's cases. Text that was saved on Windows becomes
// UTF-8 with LF line ends, or a right solution would fail on a byte order mark or a carriage return.
type caseFiles struct {
	folder fs.FS
	// exact leaves every file as it is.
	exact bool
	found map[string]sandbox.Content
	// converted is the first file that was not left as it is.
	converted string
}

func (f *caseFiles) content(field, name string) (sandbox.Content, error) {
	if content, ok := f.found[name]; ok {
		return content, nil
	}
	content, err := contentOf(f.folder, field, name)
	if err != nil {
		return content, err
	}
	if !f.exact {
		if converted, err := fromWindows(content); err != nil {
			return content, unreadable(field, name, err)
		} else if converted != nil {
			content, f.converted = *converted, cmp.Or(f.converted, name)
		}
	}
	f.found[name] = content
	return content, nil
}

func (f *caseFiles) notes() []string {
	if f.converted == "" {
		return nil
	}
	return []string{fmt.Sprintf(`files with a byte order mark or CRLF, such as %.200q, were read as UTF-8 with LF; `+
		`compare "exact" leaves their bytes as they are`, f.converted)}
}

// fromWindows returns nil for content that needs no converting, or is not text.
func fromWindows(saved sandbox.Content) (*sandbox.Content, error) {
	file, err := saved.Open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if looks, err := text.LooksFromWindows(file); err != nil || !looks {
		return nil, err
	}
	open := func() (io.ReadCloser, error) {
		file, err := saved.Open()
		if err != nil {
			return nil, err
		}
		return struct {
			io.Reader
			io.Closer
		}{text.NewUnixReader(file), file}, nil
	}
	converted, err := open()
	if err != nil {
		return nil, err
	}
	defer converted.Close()
	size, err := io.Copy(io.Discard, converted)
	if errors.Is(err, text.ErrNotText) {
		return nil, nil
	}
	return new(sandbox.StreamedContent(size, open)), err
}
