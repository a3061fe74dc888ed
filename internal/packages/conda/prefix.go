package conda

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/safefs"
)

// A package has its prefix's path written into its files, and link scripts run it before the cache has moved it there.
// So it is installed for an alias, a link in the step's sandbox, and relocate then writes the final path over that.

// aliasName gives the alias in dir a path that is no shorter than the final one.
func aliasName(dir, final string) string {
	name := "conda-prefix"
	for len(dir)+1+len(name) < len(final) {
		if name += "_"; len(name)%200 == 0 {
			name += "/_"
		}
	}
	return name
}

// relocate replaces the temporary paths of dir's prefix. The final one is padded with
// slashes to each one's length, which keeps every kind of file valid, binaries included.
func relocate(ctx context.Context, dir, final string, temporary ...string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	m := mover{buffer: make([]byte, 1<<20)}
	for _, old := range temporary {
		if padding := len(old) - len(final); padding >= 0 {
			padded := path.Dir(final) + strings.Repeat("/", padding+1) + path.Base(final)
			m.moves, m.longest = append(m.moves, [2][]byte{[]byte(old), []byte(padded)}), max(m.longest, len(old))
		}
	}
	for name, info := range safefs.Walk(root, prefixFolder, func(string, fs.FileInfo) bool { return true }) {
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case info.Mode().Type() == fs.ModeSymlink:
			target, _ := root.Readlink(name)
			if moved := []byte(target); m.replace(moved) {
				err = safefs.Symlink(root, name, string(moved))
			}
		case info.Mode().IsRegular():
			err = m.moveFile(root, name)
		}
		if err != nil {
			return fmt.Errorf("relocating %s: %w", name, err)
		}
	}
	return nil
}

// A mover replaces paths with others of the same length. A file may have gigabytes, so it goes through buffer.
type mover struct {
	moves   [][2][]byte
	longest int
	buffer  []byte
}

func (m mover) replace(data []byte) (changed bool) {
	for _, move := range m.moves {
		for rest, at := data, bytes.Index(data, move[0]); at >= 0; at = bytes.Index(rest, move[0]) {
			rest, changed = rest[at+copy(rest[at:], move[1]):], true
		}
	}
	return changed
}

// moveFile writes a new file, and only if the old one has a path to replace.
func (m mover) moveFile(root *os.Root, name string) error {
	from, info, err := safefs.Open(root, name)
	if err != nil {
		return err
	}
	defer from.Close()
	if changed, err := m.copy(io.Discard, io.NewSectionReader(from, 0, info.Size())); err != nil || !changed {
		return err
	}
	to, err := safefs.Create(root, name, info.Mode()&0o111 != 0)
	if err != nil {
		return err
	}
	_, err = m.copy(to, io.NewSectionReader(from, 0, info.Size()))
	return errors.Join(err, to.Close())
}

func (m mover) copy(to io.Writer, from io.Reader) (changed bool, _ error) {
	for held := 0; ; {
		n, readErr := io.ReadFull(from, m.buffer[held:])
		data := m.buffer[:held+n]
		changed = m.replace(data) || changed
		if errors.Is(readErr, io.EOF) || errors.Is(readErr, io.ErrUnexpectedEOF) {
			_, err := to.Write(data)
			return changed, err
		} else if readErr != nil {
			return changed, readErr
		}
		// The end may be the start of a path.
		done := len(data) - m.longest
		if _, err := to.Write(data[:done]); err != nil {
			return changed, err
		}
		held = copy(m.buffer, data[done:])
	}
}

//go:embed data/command.sh
var commandScript string

// isRunsOwn says that a command must stay that of the run's Python or Node, which have the run's packages.
func isRunsOwn(command string) bool {
	return slices.Contains([]string{"python", "pip", "node", "npm", "npx"}, strings.TrimRight(command, "0123456789."))
}

// addCommands makes a script for each of the named packages' commands. It gives those packages that have Python modules.
func addCommands(dir, final string, lock lockFile) (libraries []string, err error) {
	quote := func(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
	for _, r := range lock.Records {
		if !slices.Contains(lock.Named, r.Name) {
			continue
		}
		stem := strings.TrimSuffix(strings.TrimSuffix(r.File, ".conda"), ".tar.bz2")
		data, err := safefs.ReadFile(dir, prefixFolder+"/conda-meta/"+stem+".json", 16*packages.MaxOutput)
		var linked struct{ Files []string }
		if err == nil {
			err = json.Unmarshal(data, &linked)
		}
		if err != nil {
			return nil, fmt.Errorf("reading the files of %s: %w", r.Name, err)
		}
		for _, file := range linked.Files {
			folder, command := path.Split(file)
			if strings.Contains(folder, "/site-packages/") && r.Name != "python" {
				libraries = append(libraries, r.Name)
			}
			if folder != "bin/" || strings.HasPrefix(command, ".") || isRunsOwn(command) {
				continue
			}
			script := fmt.Sprintf("#!/usr/bin/env bash\nexport CONDA_PREFIX=%s\nreadonly _command=%s\n%s",
				quote(final), quote(command), commandScript)
			if command == "bash" {
				// It would be its own interpreter.
				script = "#!/bin/sh\nexec " + quote(final+"/bin/bash") + ` "$@"` + "\n"
			}
			_, err := safefs.Save(dir, commandsFolder+"/"+command, strings.NewReader(script), packages.MaxManifest, true)
			if err != nil {
				return nil, err
			}
		}
	}
	return slices.Compact(libraries), nil
}
