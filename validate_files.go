package sandpit

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/text"
)

// decodeFiles adds to size what it reads from the folder. It leaves uploads empty.
func decodeFiles(files []File, folder fs.FS, size *int) ([]sandbox.File, error) {
	decoded := make([]sandbox.File, len(files))
	for i, file := range files {
		name, _ := sandbox.CutOutputFolder(path.Clean(file.Path))
		name, _ = sandbox.CutInputFolder(name)
		if file.Path == "" || name == "." || strings.HasSuffix(file.Path, "/") {
			return nil, engine.Refuse(ErrInvalid, "files[%d] needs a path that names a file, such as data/input.csv", i)
		}
		if err := safefs.CheckPath(name); err != nil {
			return nil, engine.Refuse(ErrInvalid, "files[%d]: %.300v", i, err)
		}
		decoded[i] = sandbox.File{Path: name, Executable: file.Executable}
		if file.Upload != "" {
			// A model that fills in every argument gives the default encoding.
			if file.Content != "" || file.Source != "" || strings.EqualFold(file.Encoding, "base64") {
				return nil, engine.Refuse(ErrInvalid,
					"files[%d]: upload takes the place of content and encoding; keep one or the other", i)
			}
			continue
		}
		if file.Source != "" {
			data, err := readSource(folder, file, engine.MaxRequestBytes-*size)
			if err != nil {
				return nil, fmt.Errorf("files[%d]: %w", i, err)
			}
			decoded[i].Data, decoded[i].Unshared, *size = data, true, *size+len(data)
			continue
		}
		switch strings.ToLower(file.Encoding) {
		case "", "utf-8", "utf8":
			decoded[i].Data = text.ViewBytes(file.Content)
		case "base64":
			data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(file.Content, "=\r\n"))
			if err != nil {
				return nil, engine.Refuse(ErrInvalid, "the content of %q is not base64: %v", name, err)
			}
			decoded[i].Data, decoded[i].Unshared = data, true
		default:
			return nil, engine.Refuse(ErrInvalid, "%q has the unknown encoding %.20q; use utf-8 or base64", name, file.Encoding)
		}
	}
	return decoded, nil
}

// checkPaths refuses files that would overwrite each other.
func checkPaths(files []sandbox.File) error {
	if len(files) < 2 {
		return nil
	}
	taken := make(map[string]bool, len(files))
	for _, file := range files {
		if taken[file.Path] {
			return engine.Refuse(ErrInvalid, "%q is given twice; each file needs a path of its own", file.Path)
		}
		taken[file.Path] = true
	}
	for _, file := range files {
		for dir := path.Dir(file.Path); dir != "."; dir = path.Dir(dir) {
			if taken[dir] {
				return engine.Refuse(ErrInvalid, "%q is a file, so it cannot also hold %q", dir, file.Path)
			}
		}
	}
	return nil
}
