package mcpserver

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/text/jsonscan"
)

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

func resultText(result *sandpit.Result, groups []fileGroup) string {
	var p page
	p.fact("status", statusLine(result))
	p.fact("error", result.Error)
	if result.Retry {
		p.fact("retry", retryAdvice)
	}
	p.fact("session", result.Session)
	if len(result.Files)+len(groups) > 0 || result.Truncated || result.Status == sandpit.StatusRunning {
		p.fact("id", result.ID)
	}
	p.fact("installed", strings.Join(result.Installed, ", "))
	p.notes(result.Notes)
	if result.Truncated && result.ID != "" {
		p.fact("truncated", cutAdviceFor(result))
	}
	p.output(result)
	p.section("files", fileList{result.Files, groups}.String())
	silent := result.Stdout == "" && result.Stderr == "" && result.BetweenCalls == "" &&
		result.Result == nil && len(result.Files)+len(groups) == 0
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
	case sandpit.StatusRunning:
		return fmt.Sprintf("%s (%.0f ms so far)", result.Status, result.DurationMS)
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

// printable keeps a file's name on its own line.
func printable(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return '?'
		}
		return r
	}, name)
}
