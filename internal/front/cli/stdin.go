package cli

import (
	"io"
	"io/fs"
	"os"

	"github.com/sandpit/sandpit"
)

// passStdin gives the program what is left of stdin: as a file if that is one, and otherwise as a stream.
func passStdin(stdin io.Reader, request *sandpit.Request) {
	if rest, ok := restOfFile(stdin); ok {
		request.Folder, request.StdinFile = rest, "stdin"
	} else {
		request.Input = stdin
	}
}

// A fileRest is the part of an open file from its offset on. It is a folder in which every name is that part.
type fileRest struct {
	fs.FileInfo
	file   *os.File
	offset int64
}

func restOfFile(stdin io.Reader) (rest fileRest, ok bool) {
	file, ok := stdin.(*os.File)
	if !ok {
		return rest, false
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return rest, false
	}
	offset, err := file.Seek(0, io.SeekCurrent)
	if err != nil || offset >= info.Size() {
		return rest, false
	}
	// The files of /proc and /sys are not as long as they say.
	_, err = file.ReadAt(make([]byte, 1), info.Size()-1)
	return fileRest{info, file, offset}, err == nil
}

func (r fileRest) Size() int64 { return r.FileInfo.Size() - r.offset }

func (r fileRest) Open(string) (fs.File, error) {
	return openRest{io.NewSectionReader(r.file, r.offset, r.Size()), r}, nil
}

type openRest struct {
	io.Reader
	info fs.FileInfo
}

func (o openRest) Stat() (fs.FileInfo, error) { return o.info, nil }

func (openRest) Close() error { return nil }
