package packages

import (
	"path"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/text"
)

// MaxManifest bounds a manifest or a settings file.
const MaxManifest = 1 << 20

// Files gives the request's files, its program first.
func (need Need) Files() []sandbox.File {
	if need.Program == nil {
		return nil
	}
	return need.Program.Files
}

// Has says whether the request has a file.
func (need Need) Has(name string) bool {
	return slices.ContainsFunc(need.Files(), func(file sandbox.File) bool { return path.Clean(file.Path) == name })
}

// Read gives one of the request's files as text.
func (need Need) Read(name string) (content string, found bool, err error) {
	return need.read(name, MaxManifest)
}

// ReadLock is Read for a lock file, which may be larger.
func (need Need) ReadLock(name string) (content string, found bool, err error) {
	return need.read(name, MaxOutput)
}

func (need Need) read(name string, limit int) (content string, found bool, err error) {
	for _, file := range need.Files() {
		if path.Clean(file.Path) != name {
			continue
		}
		if len(file.Data) > limit {
			return "", true, BadSpec("%s is larger than %d MiB", name, limit>>20)
		}
		if content, err = text.Decode(file.Data); err != nil || strings.Contains(content, "\x00") {
			return "", true, BadSpec("%s is not text; save it as UTF-8", name)
		}
		return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(content), true, nil
	}
	return "", false, nil
}

// DecodeTOML reads a manifest. Its error is an ErrSpec.
func DecodeTOML(content string, into any) error {
	if err := checkNesting(content); err != nil {
		return err
	}
	if _, err := toml.Decode(content, into); err != nil {
		return BadSpec("%v", err)
	}
	return nil
}
