package sandpit

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"syscall"

	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// contentOf finds the file that a field names in a request's Folder. It reads none of it yet.
func contentOf(folder fs.FS, field, name string) (sandbox.Content, error) {
	refuse := func(format string, args ...any) (sandbox.Content, error) {
		return sandbox.Content{}, engine.Refuse(ErrInvalid, "%s %.200q "+format, append([]any{field, name}, args...)...)
	}
	clean := path.Clean(filepath.ToSlash(name))
	switch {
	case folder == nil:
		return refuse("names a file, but there is no folder to find it in: a batch has one only if it is read from a file, " +
			"not from standard input, and a Go program sets Request.Folder")
	case !fs.ValidPath(clean):
		return refuse("leaves the input's folder")
	}
	info, err := fs.Stat(folder, clean)
	if err != nil {
		return sandbox.Content{}, unreadable(field, name, err)
	}
	if !info.Mode().IsRegular() {
		return refuse("is not a regular file")
	}
	// One that may not be read is refused before anything runs.
	file, err := folder.Open(clean)
	if err != nil {
		return sandbox.Content{}, unreadable(field, name, err)
	}
	file.Close()
	return sandbox.StreamedContent(info.Size(), func() (io.ReadCloser, error) { return folder.Open(clean) }), nil
}

// unreadable refuses a field's file, unless the host is at fault.
func unreadable(field, name string, err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	err = fmt.Errorf("%s %.200q cannot be read from the input's folder: %w", field, name, err)
	for _, fault := range []error{syscall.EIO, syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM, syscall.ESTALE} {
		if errors.Is(err, fault) {
			return err
		}
	}
	return engine.Refuse(ErrInvalid, "%v", err)
}

func stdinOf(folder fs.FS, uploads engine.Uploads, text, file, upload string) (sandbox.Content, error) {
	switch err := onlyOne("stdin", text != "", "stdin", file, upload); {
	case err != nil:
		return sandbox.Content{}, err
	case file != "":
		return contentOf(folder, "stdin_file", file)
	case upload != "":
		return uploads.Content(upload), nil
	}
	return sandbox.TextContent(text), nil
}

// onlyOne refuses content that is given in two ways: in the field inline, as stem_file or as stem_upload.
func onlyOne(inline string, isInline bool, stem, file, upload string) error {
	var given []string
	if isInline {
		given = append(given, inline)
	}
	if file != "" {
		given = append(given, stem+"_file")
	}
	if upload != "" {
		given = append(given, stem+"_upload")
	}
	if len(given) > 1 {
		return engine.Refuse(ErrInvalid, "%s and %s are both given; keep one", given[0], given[1])
	}
	return nil
}

// readSource reads a file's Source, which may have at most room bytes.
func readSource(folder fs.FS, file File, room int) ([]byte, error) {
	if file.Content != "" || file.Encoding != "" {
		return nil, engine.Refuse(ErrInvalid, "source takes the place of content and encoding; keep one or the other")
	}
	content, err := contentOf(folder, "source", file.Source)
	if err != nil {
		return nil, err
	}
	if content.Size() > int64(room) {
		return nil, engine.RequestTooLarge()
	}
	return readAll(content)
}
