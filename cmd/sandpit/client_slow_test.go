//go:build unix && slow

package main

import (
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// runExample runs a script that drives the binary through the official
// TypeScript client, and returns the replies' text and the server's log.
func runExample(t *testing.T, script string, args ...string) string {
	if _, err := os.Stat("../../examples/node_modules/@modelcontextprotocol/client"); err != nil {
		sandpittest.Missing(t, "the TypeScript MCP client (npm install --prefix examples)")
	}
	cmd := command(t, "node", append([]string{filepath.Join("../../examples", script)}, args...)...)
	cmd.Stderr = nil
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return string(output)
}

func TestTheTypeScriptClientRunsNineLanguages(t *testing.T) {
	t.Parallel()
	languages := []string{"python", "javascript", "typescript", "bash", "go", "c", "cpp", "java", "rust"}
	doctor, _ := command(t, sandpittest.Binary(t), "doctor", "--json").Output()
	for _, language := range languages {
		if !strings.Contains(string(doctor), `"`+language+`"`) {
			sandpittest.Missing(t, language)
		}
	}
	output := runExample(t, "languages.mjs", "--verbose")
	wantAll(t, output, "tools: close_session list_languages read_file run_code run_tests wait_run")
	for _, language := range languages {
		wantAll(t, output, "--- stdout ---\n"+language+" 144\n")
	}
	for line := range strings.Lines(output) {
		if strings.Contains(line, "language=python ") || strings.Contains(line, "language=javascript ") {
			wantAll(t, line, "pool=hit")
		}
	}
	wantAll(t, output, "language=python ", "language=javascript ")
}

func TestASpreadsheetBecomesAChartAndAReport(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	output := runExample(t, "spreadsheet/analyse.mjs", out)
	const finding = "- Buckets: EUR 29,310"
	wantAll(t, output, "2025-01-", finding, "[resource]", "closed: ")
	if ok, images := strings.Count(output, "status: ok"), strings.Count(output, "[image]"); ok != 4 || images != 1 {
		t.Fatalf("%d good calls and %d images:\n%s", ok, images, output)
	}

	_, saved, _ := strings.Cut(output, "report.md (text/markdown")
	_, saved, _ = strings.Cut(saved, "saved as ")
	saved, _, _ = strings.Cut(saved, "\n")
	if report, err := os.ReadFile(saved); !strings.Contains(string(report), finding) {
		t.Errorf("the report at %q is %q: %v", saved, report, err)
	}
	chart, err := os.Open(filepath.Join(out, "chart.png"))
	if err != nil {
		t.Fatal(err)
	}
	defer chart.Close()
	if config, err := png.DecodeConfig(chart); err != nil || config.Width != 2*config.Height || config.Width < 600 {
		t.Errorf("the chart is %d by %d: %v", config.Width, config.Height, err)
	}
}
