package mcpserver

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/text/jsonscan"
)

// maxFilesInText keeps the text short. The structured half lists as many as fit.
const maxFilesInText = 100

// page builds the text half of a reply: lines of facts, then headed sections.
type page struct{ strings.Builder }

// fact writes "name: value" unless value is empty.
func (p *page) fact(name, value string) {
	if value != "" {
		p.endLine()
		p.WriteString(name + ": " + value)
	}
}

func (p *page) notes(notes []string) {
	for _, note := range notes {
		p.fact("note", note)
	}
}

// section writes body, exactly, under a heading unless it is empty.
func (p *page) section(heading, body string) {
	if body != "" {
		p.endLine()
		p.WriteString("--- " + heading + " ---\n")
		p.WriteString(body)
	}
}

func (p *page) endLine() {
	if p.Len() > 0 && !strings.HasSuffix(p.String(), "\n") {
		p.WriteByte('\n')
	}
}

func resultText(result *sandpit.Result, unlisted int) string {
	var p page
	p.fact("status", statusLine(result))
	p.fact("error", result.Error)
	if result.Retry {
		p.fact("retry", "the host had a hand in this result, so the same call may do better later")
	}
	p.fact("session", result.Session)
	if len(result.Files) > 0 || result.Truncated {
		p.fact("id", result.ID)
	}
	p.fact("installed", strings.Join(result.Installed, ", "))
	p.notes(result.Notes)
	if result.Truncated && result.ID != "" {
		p.fact("truncated", "read_file with this id and the path :stdout, :stderr or :result gives what was cut")
	}
	p.output(result)
	p.section("files", fileListing(result.Files, unlisted))
	silent := result.Stdout == "" && result.Stderr == "" && result.BetweenCalls == "" &&
		result.Result == nil && result.Files == nil
	if result.Status == sandpit.StatusOK && silent {
		p.WriteString("\n(no output)")
	}
	return p.String()
}

func (p *page) output(result *sandpit.Result) {
	p.section("printed between calls", result.BetweenCalls)
	p.section("stdout", result.Stdout)
	p.section("stderr", result.Stderr)
	p.section("result", valueText(result.Result))
}

func statusLine(result *sandpit.Result) string {
	switch result.Status {
	case sandpit.StatusOK, sandpit.StatusError, sandpit.StatusTimeout, sandpit.StatusMemoryLimit:
		return fmt.Sprintf("%s (exit code %d, %.0f ms, isolation %s)",
			result.Status, result.ExitCode, result.DurationMS, result.Isolation)
	}
	return string(result.Status)
}

// valueText shows a string of several lines, such as a table, as those lines.
// Anything else stays JSON, which tells "1" from 1.
func valueText(value json.RawMessage) string {
	if text, ok := jsonscan.Unquote(value); ok && strings.Contains(text, "\n") {
		return text
	}
	return string(value)
}

func fileListing(files []sandpit.FileInfo, unlisted int) string {
	var listing strings.Builder
	for _, file := range files[:min(len(files), maxFilesInText)] {
		fmt.Fprintf(&listing, "%s (%s, %d bytes)", printable(file.Path), file.MIMEType, file.Size)
		if file.SavedAs != "" {
			listing.WriteString(" saved as " + printable(file.SavedAs))
		}
		listing.WriteByte('\n')
	}
	if more := max(0, len(files)-maxFilesInText) + unlisted; more > 0 {
		fmt.Fprintf(&listing, "and %d more\n", more)
	}
	return listing.String()
}

// printable keeps a file's name on its own line.
func printable(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return '?'
		}
		return r
	}, name)
}
