package packages

import (
	"strings"
	"unicode"
)

// NamesManager says whether code names a package manager, outside the lines that are comments.
// In a shell's code, the command alone is enough.
func (m *Manager) NamesManager(code string, shell bool) bool {
	for _, e := range m.mirrored() {
		for _, manager := range e.Managers() {
			command, subcommand, _ := strings.Cut(manager, " ")
			if shell {
				subcommand = ""
			}
			if strings.Contains(code, command) && strings.Contains(code, subcommand) && names(code, command, subcommand) {
				return true
			}
		}
	}
	return false
}

// names finds a command as a whole word, which may end in a version. A subcommand must be the next word.
func names(code, command, subcommand string) bool {
	separates := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' }
	previous := ""
	for line := range strings.Lines(code) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "#") || strings.HasPrefix(line, "//") {
			continue
		}
		for word := range strings.FieldsFuncSeq(line, separates) {
			if subcommand == "" && strings.TrimRight(word, "0123456789") == command || previous == command && word == subcommand {
				return true
			}
			previous = word
		}
	}
	return false
}

// Subcommands gives Mirrored.Managers for a command that is also an everyday word.
func Subcommands(command, subcommands string) (managers []string) {
	for subcommand := range strings.FieldsSeq(subcommands) {
		managers = append(managers, command+" "+subcommand)
	}
	return managers
}
