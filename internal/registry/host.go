package registry

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/sandpit/sandpit/internal/text"
)

// A host reads the operator's settings files, and remembers what it saw so that a change is cheap to notice.
type host struct {
	// root is the toolchain's folder, which may hold settings of its own.
	root string
	// writable says whether programs can change a file.
	writable func(file string) bool

	files []stamp
	// unsettled says that a file was written so lately that a second write could leave its time unchanged.
	unsettled bool
	// variables are those that the files refer to.
	variables []string
}

// A stamp is what a file was like. Its info is nil if there was none.
type stamp struct {
	file string
	info fs.FileInfo
}

func (s stamp) holds() bool {
	now, err := os.Stat(s.file)
	if err != nil || s.info == nil {
		return (err != nil) == (s.info == nil)
	}
	return os.SameFile(now, s.info) && now.ModTime().Equal(s.info.ModTime()) && now.Size() == s.info.Size() &&
		now.Mode() == s.info.Mode()
}

func (h *host) unchanged() bool {
	return !h.unsettled && !slices.ContainsFunc(h.files, func(s stamp) bool { return !s.holds() })
}

// exists is false for a file in a folder that this user cannot enter, such as another's home.
func (h *host) exists(file string) (bool, error) {
	if file == "" {
		return false, nil
	}
	info, err := os.Stat(file)
	if !slices.ContainsFunc(h.files, func(s stamp) bool { return s.file == file }) {
		h.files = append(h.files, stamp{file, info})
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOTDIR) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	h.unsettled = h.unsettled || time.Since(info.ModTime()).Abs() < 2*time.Second
	return true, nil
}

// text reads a settings file. One that is absent is empty. One that cannot be read is an error: it may name an index.
func (h *host) text(file string) (string, error) {
	if found, err := h.exists(file); !found {
		return "", err
	}
	return h.required(file)
}

// required reads a file that a setting names.
func (h *host) required(file string) (string, error) {
	_, _ = h.exists(file) // Reading gives the same error.
	data, err := os.ReadFile(file)
	if err != nil {
		return "", err
	}
	content, err := text.Decode(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", file, err)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(content), nil
}

func decodeTOML(name, content string, into any) (toml.MetaData, error) {
	keys, err := toml.Decode(content, into)
	// The parser's message may quote a secret.
	if syntax, ok := errors.AsType[toml.ParseError](err); ok {
		return keys, fmt.Errorf("%s is not valid at line %d", name, syntax.Position.Line)
	} else if err != nil {
		return keys, fmt.Errorf("%s has a setting of the wrong type", name)
	}
	return keys, nil
}

// prefixes gives the folders above the bin folder of a program on PATH: where it was found, and where that leads.
func prefixes(program string) []string {
	found, err := exec.LookPath(program)
	if err != nil {
		return nil
	}
	real, _ := filepath.EvalSymlinks(found)
	return []string{filepath.Dir(filepath.Dir(found)), filepath.Dir(filepath.Dir(real))}
}

// getenv gives the first of the variables that is set.
func getenv(names ...string) string {
	for _, name := range names {
		if value := os.Getenv(name); value != "" {
			return value
		}
	}
	return ""
}

// under joins a path, or gives none when the folder is unknown.
func under(dir string, parts ...string) string {
	if !filepath.IsAbs(dir) {
		return ""
	}
	return filepath.Join(dir, filepath.Join(parts...))
}

func inHome(parts ...string) string {
	home, _ := os.UserHomeDir()
	return under(home, parts...)
}

func expandHome(path string) string {
	if rest, ok := strings.CutPrefix(filepath.ToSlash(path), "~/"); ok {
		return inHome(rest)
	}
	return path
}

// parseSwitch reads a boolean as pip and uv do.
func parseSwitch(setting, value string) (bool, error) {
	switch strings.ToLower(value) {
	case "1", "t", "true", "y", "yes", "on":
		return true, nil
	case "", "0", "f", "false", "n", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%s is neither true nor false", setting)
}
