package deps

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/sandbox"
)

// needOf takes files as pairs of a name and its content.
func needOf(kind string, imports string, files ...string) Need {
	n := Need{
		Runtime: &language.Runtime{Toolchain: &language.Toolchain{Language: &language.Language{Packages: kind}}},
		Program: &language.Program{}, Imports: strings.Fields(imports),
	}
	for i := 0; i < len(files); i += 2 {
		n.Program.Files = append(n.Program.Files, sandbox.File{Path: files[i], Data: []byte(files[i+1])})
	}
	return n
}

func wants(t *testing.T, n Need, want string) {
	t.Helper()
	specs, err := n.specs()
	if got := fmt.Sprint(specs); err != nil || got != "["+want+"]" {
		t.Errorf("got %s, %v; want [%s]", got, err, want)
	}
}

func TestImportsBecomeProjects(t *testing.T) {
	wants(t, needOf(kindPyPI, "cv2 PIL.Image yaml sklearn.svm matplotlib.colors mpl_toolkits.mplot3d typing_extensions"),
		"matplotlib opencv-python-headless pillow pyyaml scikit-learn typing-extensions")
	wants(t, needOf(kindPyPI, "google google.cloud.storage google.protobuf.message azure.storage.blob ruamel.yaml"),
		"azure-storage-blob google-cloud-storage protobuf ruamel-yaml")
	wants(t, needOf(kindPyPI, "utils _private naïve a==1 -r"), "")
	wants(t, needOf(kindPyPI, "fpdf psycopg2 torch yaml", "requirements.txt", "fpdf==1.7\npsycopg2\ntorch-cpu\nPyYAML<7"), "fpdf==1.7 psycopg2 pyyaml<7 torch-cpu")
	wants(t, needOf(kindNPM, "lodash/fp lodash @a/b/c node:fs ./x #y"), "@a/b lodash")
	wants(t, needOf(kindDeno, "npm:/a@1/b jsr:@std/path@1/join https://deno.land/x.ts node:fs"), "@std/path@1/join a@1 https://deno.land/x.ts")
}

func TestOptionalNeedsFollowTheSource(t *testing.T) {
	wants(t, needOf(kindPyPI, "pandas", "main.py", "df.sum()", "notes.txt", "to_excel"), "pandas")
	wants(t, needOf(kindPyPI, "pandas", "main.py", "df.to_excel('a.xlsx')"), "openpyxl pandas")
	wants(t, needOf(kindPyPI, "six", "main.py", "mine.to_excel()"), "six")
	cell := needOf(kindPyPI, "", "main.py", "df.to_excel('a.xlsx')")
	cell.Pin = &Environment{Packages: map[string]string{"pandas": "2.0"}}
	wants(t, cell, "openpyxl")
}

func TestTheDataFilesHoldValidNames(t *testing.T) {
	seen := map[string]bool{}
	for _, row := range rows(importsData) {
		if _, ok := parsePyPI(strings.Replace(row[1], "*", "x", 1)); seen[row[0]] || !ok && row[1] != "-" {
			t.Errorf("bad or repeated row %q", row)
		}
		seen[row[0]] = true
	}
	for _, row := range optionals() {
		for name := range strings.SplitSeq(row[0]+","+row[1], ",") {
			if s, ok := parsePyPI(name); !ok || s.Name != name || len(row) < 3 {
				t.Errorf("bad row %q", row)
			}
		}
	}
}

func TestRequirementsAreReadHoweverTheyWereSaved(t *testing.T) {
	const clean = "# pinned\n-i https://pypi.org/simple\n\nrequests==2.31.0 \\\n    --hash=sha256:aa \\\n    --hash=sha256:bb\n    # via me\n" +
		"-r more/dev.txt\nsix\t== 1.16 --hash sha256:cc  # why\ncolorama==1; os_name == 'nt' --hash=sha256:dd"
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	powerShell, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	for _, content := range []string{clean, windows, "\ufeff" + windows, powerShell, strings.ReplaceAll(clean, "\n", "\r")} {
		wants(t, needOf(kindPyPI, "", "requirements.txt", content, "more/dev.txt", "--requirement=../requirements.txt\npytest==8 --hash=sha256:ee\n"),
			"colorama==1; os_name == 'nt' pytest==8 requests==2.31.0 six==1.16")
	}
}

func TestOtherProjectFilesAreRead(t *testing.T) {
	wants(t, needOf(kindMixed, "", "package.json", `{"dependencies": {"a": "^1", "b": ""}, "devDependencies": {"a": "2", "jest": "*"}}`, "requirements.txt", "a"),
		"a@^1 b jest@* a")
	wants(t, needOf(kindCargo, "", "Cargo.toml", "[dependencies]\nrand = '0.8.5'\nserde = { version = '1', features = ['rc', 'derive'] }"),
		"rand@^0.8.5 serde[derive,rc]@^1")
}

func TestBadProjectFilesNameThePlace(t *testing.T) {
	for _, c := range []struct{ kind, file, content, want string }{
		{kindPyPI, "requirements.txt", "six\n-e .\n", "requirements.txt, line 2"},
		{kindPyPI, "requirements.txt", "a==1 --hash=sha256:aa\nb==1", "line 2: b has no --hash"},
		{kindPyPI, "requirements.txt", "a>=1 --hash=sha256:aa", "needs an exact version"},
		{kindPyPI, "requirements.txt", "a==1 --hash=md5:aa", "--hash=sha256:DIGEST"},
		{kindCargo, "Cargo.toml", "[patch.crates-io]\na = { path = 'x' }", "[patch]"},
		{kindCargo, "Cargo.toml", "[dependencies]\na = { registry-index = 'x' }", "has registry-index"},
		{kindPyPI, "requirements.txt", "-r /etc/passwd", "is not among the files"},
		{kindPyPI, "requirements.txt", "s\x00i\x00x\x00", "save it as UTF-8"},
		{kindPyPI, "requirements.txt", strings.Repeat("a\n", 2000), "at most 1000 packages"},
		{kindNPM, "package.json", `{"dependencies": {"a": "github:b/c"}}`, "package.json: dependency"},
		{kindNPM, "package.json", strings.Repeat("[", 100_000), "package.json is not valid"},
		{kindGo, "go.mod", "module m\nreplace a.test/b => ../b", "replace is refused"},
		{kindCargo, "Cargo.toml", "[dependencies]\na = { git = 'x' }", "has git"},
		{kindCargo, "Cargo.toml", "a = " + strings.Repeat("[", 100_000), "too complex"},
	} {
		if _, err := needOf(c.kind, "", c.file, c.content).specs(); !errors.Is(err, ErrSpec) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: got %v, want %q", c.content, err, c.want)
		}
	}
}

func TestAModuleNamedAsAPackageGetsThePackagesName(t *testing.T) {
	specs, _ := parseSpecs(kindPyPI, []string{"PIL", "sklearn>=1", "jwt", "numpy", "pyyaml"})
	if got, want := mistakenModules(specs), "; the module PIL comes from the package pillow; the module sklearn comes from the package scikit-learn"; got != want {
		t.Errorf("got %q", got)
	}
}
