package sandpit

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/text"
)

// caseFiles finds the input and the expected output of a request's cases. Text that was saved on Windows becomes
// UTF-8 with LF line ends, or a right solution would fail on a byte order mark or a carriage return.
// An uploaded input is the exception: it reaches the program as it was sent, with a note.
type caseFiles struct {
	folder  fs.FS
	uploads engine.Uploads
	// exact leaves every file as it is.
	exact bool
	found map[caseFile]sandbox.Content
	// converted is the first file that was not left as it is, and unconverted the first uploaded input from Windows.
	converted, unconverted string
}

// A caseFile is a name in the folder or the id of an upload, and the field that gave it.
type caseFile struct{ field, name string }

func newCaseFiles(folder fs.FS, uploads engine.Uploads, exact bool) *caseFiles {
	return &caseFiles{folder: folder, uploads: uploads, exact: exact, found: map[caseFile]sandbox.Content{}}
}

// stdin is the case's own, or else the request's, whose content is common.
func (f *caseFiles) stdin(c Case, q *Request, common sandbox.Content) (sandbox.Content, error) {
	if err := onlyOne("stdin", c.Stdin != "", "stdin", c.StdinFile, c.StdinUpload); err != nil || c.Stdin != "" {
		return sandbox.TextContent(c.Stdin), err
	}
	if c.StdinFile == "" && c.StdinUpload == "" {
		c.StdinFile, c.StdinUpload = q.StdinFile, q.StdinUpload
	}
	switch {
	case c.StdinFile != "":
		return f.content(caseFile{"stdin_file", c.StdinFile})
	case c.StdinUpload != "":
		return f.content(caseFile{"stdin_upload", c.StdinUpload})
	}
	return common, nil
}

// expected is the case's own output, or else the request's, or nil.
func (f *caseFiles) expected(c Case, q *TestRequest) (*sandbox.Content, error) {
	if c.ExpectedStdout == nil && c.ExpectedFile == "" && c.ExpectedUpload == "" {
		c.ExpectedFile, c.ExpectedUpload = q.ExpectedFile, q.ExpectedUpload
	}
	file := caseFile{"expected_file", c.ExpectedFile}
	switch err := onlyOne("expected_stdout", c.ExpectedStdout != nil, "expected", c.ExpectedFile, c.ExpectedUpload); {
	case err != nil:
		return nil, err
	case c.ExpectedStdout != nil:
		return new(sandbox.TextContent(*c.ExpectedStdout)), nil
	case c.ExpectedUpload != "":
		file = caseFile{"expected_upload", c.ExpectedUpload}
	case c.ExpectedFile == "":
		return nil, nil
	}
	content, err := f.content(file)
	return &content, err
}

func (f *caseFiles) content(file caseFile) (content sandbox.Content, err error) {
	if content, ok := f.found[file]; ok {
		return content, nil
	}
	isUpload := strings.HasSuffix(file.field, "_upload")
	if isUpload {
		content = f.uploads.Content(file.name)
	} else if content, err = contentOf(f.folder, file.field, file.name); err != nil {
		return content, err
	}
	var converted *sandbox.Content
	if !f.exact && (file.field != "stdin_upload" || f.unconverted == "") {
		converted, err = fromWindows(content)
	}
	switch {
	case err != nil && isUpload:
		return content, fmt.Errorf("reading %s: %w", file.field, err)
	case err != nil:
		return content, unreadable(file.field, file.name, err)
	case converted == nil:
	case file.field == "stdin_upload":
		f.unconverted = file.name
	default:
		content, f.converted = *converted, cmp.Or(f.converted, file.name)
	}
	f.found[file] = content
	return content, nil
}

func (f *caseFiles) notes() (notes []string) {
	if f.converted != "" {
		notes = append(notes, fmt.Sprintf(`files with a byte order mark or CRLF, such as %.200q, were read as UTF-8 with LF; `+
			`compare "exact" leaves their bytes as they are`, f.converted))
	}
	if f.unconverted != "" {
		notes = append(notes,
			fmt.Sprintf("the stdin_upload %q has a byte order mark or CRLF, which the program got too", f.unconverted))
	}
	return notes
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
