package judge0

import (
	"archive/zip"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/safefs"
	"github.com/sandpit/sandpit/internal/text"
)

// maxExtractedBytes is for all of an archive's files. It is Judge0's default for each one.
const maxExtractedBytes = 10 << 20

// extract returns the files in a zip. As on Judge0, none overwrites the source file or an earlier one.
func extract(archive, sourceFile string) (files []sandpit.File, _ error) {
	reader, err := zip.NewReader(strings.NewReader(archive), int64(len(archive)))
	if err != nil {
		return nil, fmt.Errorf("is not a zip archive in base64: %w", err)
	}
	// One place is for the source.
	if len(reader.File) >= engine.MaxFiles {
		return nil, fmt.Errorf("has more than %d entries", engine.MaxFiles-1)
	}
	taken, room := map[string]bool{sourceFile: true}, int64(maxExtractedBytes)
	for _, entry := range reader.File {
		name := path.Clean(entry.Name)
		if entry.Mode().IsDir() || taken[name] {
			continue
		}
		if err := safefs.CheckPath(name); err != nil {
			return nil, fmt.Errorf("%.300w", err)
		}
		if !entry.Mode().IsRegular() {
			return nil, fmt.Errorf("%.200q is not a regular file", name)
		}
		content, err := readEntry(entry, room+1)
		if err != nil {
			return nil, fmt.Errorf("%.200q cannot be extracted: %w", name, err)
		}
		if room -= int64(len(content)); room < 0 {
			return nil, fmt.Errorf("holds more than %d KB", maxExtractedBytes>>10)
		}
		taken[name] = true
		files = append(files, sandpit.File{Path: name, Content: text.ViewString(content), Executable: entry.Mode()&0o100 != 0})
	}
	return files, nil
}

func readEntry(entry *zip.File, most int64) ([]byte, error) {
	content, err := entry.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(io.LimitReader(content, most))
}
