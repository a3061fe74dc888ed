package matrix

import (
	"cmp"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// programs are one language's entry in testdata/matrix.toml, which explains the keys.
type programs struct {
	Quick         bool
	Probe, Broken string
	NoLine        bool `toml:"no_line"`
	Forms         []struct {
		Name, Code, Stdout string
		Files              map[string]string
	}
}

func readMatrix(t *testing.T) (*toolchain.Table, map[string]programs) {
	var matrix map[string]programs
	meta, err := toml.DecodeFile("testdata/matrix.toml", &matrix)
	if err != nil || len(meta.Undecoded()) > 0 {
		t.Fatalf("error %v, unknown keys %v", err, meta.Undecoded())
	}
	table, err := toolchain.Load("")
	if err != nil {
		t.Fatal(err)
	}
	return table, matrix
}

// TestLanguages runs real toolchains in the sandbox, under the default limits.
// SANDPIT_TEST_LANGUAGES is "all", or ids to test besides the quick ones.
func TestLanguages(t *testing.T) {
	table, matrix := readMatrix(t)
	chosen := strings.Fields(os.Getenv("SANDPIT_TEST_LANGUAGES"))
	r := sandpittest.Runner(t, sandpit.Policy{})
	for _, l := range table.All() {
		p, listed := matrix[l.ID]
		if !listed || !p.Quick && !slices.Contains(chosen, l.ID) && !slices.Contains(chosen, "all") {
			continue
		}
		t.Run(l.ID, func(t *testing.T) { testLanguage(t, r, l, p) })
	}
}

func testLanguage(t *testing.T, r *sandpit.Runner, l *toolchain.Language, p programs) {
	run := func(t *testing.T, request sandpit.Request) *sandpit.Result {
		request.Language, request.Stdin, request.TimeoutMS = l.ID, "héllo\n", 300_000
		result, err := r.Run(t.Context(), request)
		if errors.As(err, new(*toolchain.MissingError)) {
			t.Log(err)
			sandpittest.Missing(t, l.ID)
		} else if err != nil {
			t.Fatal(err)
		}
		return result
	}
	expect := func(t *testing.T, got *sandpit.Result, exitCode int, stdout string) {
		t.Helper()
		if got.ExitCode != exitCode || got.Stdout != stdout || got.Stderr != "" || len(got.Files) > 0 {
			t.Errorf("want exit code %d, stdout %q and nothing else; got %s %d, stdout %q, files %v, stderr:\n%s",
				exitCode, stdout, got.Status, got.ExitCode, got.Stdout, got.Files, got.Stderr)
		}
	}

	if p.Probe != "" {
		t.Run("text, stdin, arguments and exit code", func(t *testing.T) {
			got := run(t, sandpit.Request{Code: p.Probe, Args: []string{"a b", "--ü"}})
			expect(t, got, 3, "żółw 日本\nin: héllo\narg: a b\narg: --ü\n")
		})
	}
	t.Run("syntax error", func(t *testing.T) {
		got := run(t, sandpit.Request{Code: p.Broken})
		// A driver may find the error before the program starts.
		wrongStatus := l.Compiled() != (got.Status == sandpit.StatusCompileError) && l.Driver == ""
		if wrongStatus || got.ExitCode == 0 || got.Stderr == "" || got.Status != sandpit.StatusError && got.Status != sandpit.StatusCompileError {
			t.Errorf("got %+v", *got)
		}
		if strings.Contains(got.Stderr, "\x1b") {
			t.Errorf("colours in %q", got.Stderr)
		}
		if !p.NoLine && !regexp.MustCompile(`(?i)(line:? |[:(@] ?)2\b|\b2:\d`).MatchString(got.Stderr) {
			t.Errorf("line 2 is not named in %q", got.Stderr)
		}
	})
	for _, form := range p.Forms {
		t.Run(form.Name, func(t *testing.T) {
			request := sandpit.Request{Code: form.Code}
			for path, content := range form.Files {
				request.Files = append(request.Files, sandpit.File{Path: path, Content: content})
			}
			expect(t, run(t, request), 0, cmp.Or(form.Stdout, "ok\n"))
		})
	}
}

func TestBashSeesEveryInstalledToolchain(t *testing.T) {
	table, _ := readMatrix(t)
	r := sandpittest.Runner(t, sandpit.Policy{NoInstall: true})
	if r.Policy().Isolation == "landlock" && os.Geteuid() == 0 {
		t.Skip("root's own toolchains are out of this tier's reach")
	}
	var tools []string
	for _, id := range engine.InstalledLanguages(r) {
		l, _ := table.Lookup(id)
		tools = append(tools, l.Tools[0])
	}
	// Each argument holds a tool's names, with | between.
	const code = `IFS='|'
for names; do
	for name in $names; do [[ -x $(type -P "$name") ]] && continue 2; done
	echo "no $names"
done`
	got, err := r.Run(t.Context(), sandpit.Request{Language: "bash", Code: code, Args: tools})
	if err != nil || got.Status != sandpit.StatusOK || got.Stdout != "" || len(tools) == 0 {
		t.Errorf("%+v, %v", got, err)
	}
}
