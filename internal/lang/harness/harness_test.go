package harness

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/toolchain"
)

func language(t testing.TB, id string) *toolchain.Language {
	t.Helper()
	table, err := toolchain.Load("")
	if err != nil {
		t.Fatal(err)
	}
	l, err := table.Lookup(id)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestCommentsAndLiteralsHideTheirText(t *testing.T) {
	for _, c := range []struct {
		language syntax
		text     string
	}{
		{cSyntax, `1'000 R"x(" main )")x" '"' /* main */ end`},
		{goSyntax, "`\\` `\n main` '\\'' // main\nend"},
		{javaSyntax, "\"\"\"\n \" main \\\"\"\" \"\"\" end"},
		{rustSyntax, "&'a /* /* */ main */ r#\"\" main \\\"# \"\n main\" '\"' 'é' end"},
	} {
		if s := scan(c.text, c.language); s.mentions["main"] != 0 || s.at(len(s.tokens)-1) != "end" || s.String() != c.text {
			t.Errorf("%q has the tokens %s", c.text, s.join(0, len(s.tokens), " | "))
		}
	}
}

func TestWhatCannotRunIsRefused(t *testing.T) {
	for _, c := range []struct{ language, tests, want string }{
		{"ruby", "raise unless true", "go, rust, java, c and cpp"},
		{"go", "func FuzzA(f *testing.F) {}", "fuzz"},
		{"rust", "#[rstest] fn a() {}", "#[rstest]"},
		{"cpp", strings.Repeat("namespace {", 300) + strings.Repeat("}", 300), "namespaces"},
		{"cpp", "#include <doctest/doctest.h>\nTEST_CASE(\"a\") {}", "TEST_CASE"},
		{"java", "class " + strings.Repeat("A", 300) + " {}", "255 bytes"},
	} {
		if _, err := Program(language(t, c.language), "", c.tests, nil); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60s: got %v, want an error with %q", c.tests, err, c.want)
		}
	}
}

func TestJUnitFollowsTheVersionThatTheRequestNames(t *testing.T) {
	const (
		four, five = "import org.junit.Test;", "@Test void a() {}"
		jupiter    = "org.junit.jupiter:junit-jupiter"
		launcher   = "org.junit.platform:junit-platform-launcher"
	)
	for _, c := range []struct{ tests, declared, pom, added string }{
		{"assert true;", "", "", ""},
		{four, "", "", "junit:junit:4.13.2"},
		{four, "junit:junit:4.12", "", ""},
		{five, jupiter + ":5.9.3", "", launcher + ":1.9.3"},
		{five, jupiter + "-api@6.0.1", "", jupiter + ":6.0.1 " + launcher + ":6.0.1"},
		{five, "", "<artifactId>junit-jupiter</artifactId>\n<version>5.10.0</version>", jupiter + ":5.10.0 " + launcher + ":1.10.0"},
	} {
		p, err := Program(language(t, "java"), "class A {}", c.tests, []sandbox.File{{Path: "pom.xml", Data: []byte(c.pom)}})
		if err != nil {
			t.Fatal(err)
		}
		if got := Dependencies(p, strings.Fields(c.declared)); !slices.Equal(got, strings.Fields(c.declared+" "+c.added)) {
			t.Errorf("%s with %q: got %q, want %q added", c.tests, c.declared, got, c.added)
		}
	}
}

// A model's output may end anywhere, so the seeds are cut at many places.
func FuzzAnyTextIsLaidOut(f *testing.F) {
	ids := []string{"go", "rust", "java", "c", "cpp"}
	var languages []*toolchain.Language
	for i, id := range ids {
		languages = append(languages, language(f, id))
		text, err := os.ReadFile("testdata/" + id + ".toml")
		if err != nil {
			f.Fatal(err)
		}
		for part := range strings.SplitSeq(string(text), "'''") {
			for end := len(part); end > 0; end -= 97 {
				f.Add(uint8(i), part[:end])
			}
		}
	}
	f.Fuzz(func(t *testing.T, i uint8, text string) {
		p, err := Program(languages[int(i)%len(ids)], text, text, nil)
		if err == nil && (p.Files[0].Path != p.Main || string(p.Files[0].Data) != p.Code || !slices.Contains(p.Sources, p.Main)) {
			t.Errorf("the program's first file is not its code, %s", p.Main)
		}
	})
}
