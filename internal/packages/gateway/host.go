package gateway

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

	"github.com/sandpit/sandpit/internal/packages/filecache"
	"github.com/sandpit/sandpit/internal/text"
)

// A Host reads the operator's settings files. The zero value is ready to use.
type Host struct {
	// Root is the toolchain's folder, which may hold settings of its own.
	Root string
	// Writable says whether programs can change a file. It may be nil.
	Writable func(file string) bool
	// Inputs notes each file that was looked for, so that a change is cheap to notice.
	Inputs *filecache.Inputs
	// Variables collects those that the files refer to.
	Variables []string
}

// Exists is false for a file in a folder that this user cannot enter, such as another's home.
func (h *Host) Exists(file string) (bool, error) {
	if file == "" {
		return false, nil
	}
	info, err := h.Inputs.Stat(file)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOTDIR) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if time.Since(info.ModTime()).Abs() < 2*time.Second {
		// A second write so soon could leave the file's time unchanged.
		h.Inputs.Expire()
	}
	return true, nil
}

// Text reads a settings file. One that is absent is empty. One that cannot be read is an error: it may name an index.
func (h *Host) Text(file string) (string, error) {
	if found, err := h.Exists(file); !found {
		return "", err
	}
	return h.Required(file)
}

// Required reads a file that a setting names.
func (h *Host) Required(file string) (string, error) {
	_, _ = h.Exists(file) // Reading gives the same error.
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

// DecodeTOML reads a settings file's content. Its error quotes none of that.
func DecodeTOML(name, content string, into any) (toml.MetaData, error) {
	keys, err := toml.Decode(content, into)
	// The parser's message may quote a secret.
	if syntax, ok := errors.AsType[toml.ParseError](err); ok {
		return keys, fmt.Errorf("%s is not valid at line %d", name, syntax.Position.Line)
	} else if err != nil {
		return keys, fmt.Errorf("%s has a setting of the wrong type", name)
	}
	return keys, nil
}

// Prefixes gives the folders above the bin folder of a program on PATH: where it was found, and where that leads.
func Prefixes(program string) []string {
	found, err := exec.LookPath(program)
	if err != nil {
		return nil
	}
	real, _ := filepath.EvalSymlinks(found)
	return []string{filepath.Dir(filepath.Dir(found)), filepath.Dir(filepath.Dir(real))}
}

// Getenv gives the first of the variables that is set.
func Getenv(names ...string) string {
	for _, name := range names {
		if value := os.Getenv(name); value != "" {
			return value
		}
	}
	return ""
}

// Under joins a path, or gives none when the folder is unknown.
func Under(dir string, parts ...string) string {
	if !filepath.IsAbs(dir) {
		return ""
	}
	return filepath.Join(dir, filepath.Join(parts...))
}

// InHome joins a path in the user's home folder, or gives none when that is unknown.
func InHome(parts ...string) string {
	home, _ := os.UserHomeDir()
	return Under(home, parts...)
}

// ExpandHome fills in a leading "~/".
func ExpandHome(path string) string {
	if rest, ok := strings.CutPrefix(filepath.ToSlash(path), "~/"); ok {
		return InHome(rest)
	}
	return path
}

// MatchesVariable says whether a list of variables has a name, in any case. A "*" at an entry's end stands for any rest.
func MatchesVariable(list, name string) bool {
	name = strings.ToUpper(name)
	return slices.ContainsFunc(strings.Fields(list), func(known string) bool {
		stem, wild := strings.CutSuffix(known, "*")
		return name == known || wild && strings.HasPrefix(name, stem)
	})
}

// ReadsVariable says whether a variable bears on the settings of any ecosystem alike.
func ReadsVariable(name string) bool {
	return MatchesVariable(`HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY NETRC SSL_CERT_FILE SSL_CERT_DIR
		XDG_CONFIG_HOME XDG_CONFIG_DIRS`, name)
}
