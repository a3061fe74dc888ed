package toolchain

import (
	"bytes"
	"path"
	"strings"

	"github.com/sandpit/sandpit/internal/sandbox"
)

// classPath is the JVM's default, then the jars among the program's files, then those of its packages.
func (p *Program) classPath() string {
	entries := []string{"."}
	for _, file := range p.Files {
		if IsJar(file) {
			entries = append(entries, path.Clean(file.Path))
		}
	}
	return strings.Join(append(entries, p.Jars...), ":")
}

// HasJarName says whether a file's name is that of a jar.
func HasJarName(name string) bool { return strings.EqualFold(path.Ext(name), ".jar") }

// IsJar says whether a file can be on a class path. One that is no archive would fail the build.
func IsJar(file sandbox.File) bool {
	// An archive ends with a record of 22 bytes and a comment.
	const endRecord, farthest = "PK\x05\x06", 22 + 1<<16
	return HasJarName(file.Path) && !strings.ContainsAny(file.Path, ":*") &&
		bytes.Contains(file.Data[max(0, len(file.Data)-farthest):], []byte(endRecord))
}
