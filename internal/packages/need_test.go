package packages_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/ecosystems"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// manager has no store, which reading a request does not need.
var manager = packages.New(nil, packages.Options{Ecosystems: ecosystems.All()})

// needOf takes files as pairs of a name and its content.
func needOf(kind string, imports string, files ...string) packages.Need {
	n := packages.Need{
		Runtime: &toolchain.Runtime{Toolchain: &toolchain.Toolchain{Language: &toolchain.Language{Packages: kind}}},
		Program: &toolchain.Program{}, Imports: strings.Fields(imports),
	}
	for i := 0; i < len(files); i += 2 {
		n.Program.Files = append(n.Program.Files, sandbox.File{Path: files[i], Data: []byte(files[i+1])})
	}
	return n
}

func wants(t *testing.T, n packages.Need, want string) {
	t.Helper()
	specs, err := manager.Wanted(n, nil)
	if got := fmt.Sprint(specs); err != nil || got != "["+want+"]" {
		t.Errorf("got %s, %v; want [%s]", got, err, want)
	}
}

func TestImportsBecomeProjects(t *testing.T) {
	wants(t, needOf("pypi", "cv2 PIL.Image yaml sklearn.svm matplotlib.colors mpl_toolkits.mplot3d typing_extensions"),
		"matplotlib opencv-python-headless pillow pyyaml scikit-learn typing-extensions")
	wants(t, needOf("pypi", "google google.cloud.storage google.protobuf.message azure.storage.blob ruamel.yaml"),
		"azure-storage-blob google-cloud-storage protobuf ruamel-yaml")
	wants(t, needOf("pypi", "utils _private naïve a==1 -r"), "")
	wants(t, needOf("pypi", "fpdf psycopg2 torch yaml", "requirements.txt", "fpdf==1.7\npsycopg2\ntorch-cpu\nPyYAML<7"), "fpdf==1.7 psycopg2 pyyaml<7 torch-cpu")
	wants(t, needOf("npm", "lodash/fp lodash @a/b/c node:fs ./x #y"), "@a/b lodash")
	wants(t, needOf("deno", "npm:/a@1/b jsr:@std/path@1/join https://deno.land/x.ts node:fs"), "@std/path@1/join a@1 https://deno.land/x.ts")
}

func TestOptionalNeedsFollowTheSource(t *testing.T) {
	wants(t, needOf("pypi", "pandas", "main.py", "df.sum()", "notes.txt", "to_excel"), "pandas")
	wants(t, needOf("pypi", "pandas", "main.py", "df.to_excel('a.xlsx')"), "openpyxl pandas")
	wants(t, needOf("pypi", "six", "main.py", "mine.to_excel()"), "six")
	cell := needOf("pypi", "", "main.py", "df.to_excel('a.xlsx')")
	specs, err := manager.Wanted(cell, map[string]string{"pandas": "2.0"})
	if got := fmt.Sprint(specs); err != nil || got != "[openpyxl]" {
		t.Errorf("got %s, %v; want [openpyxl]", got, err)
	}
}

func TestRequirementsAreReadHoweverTheyWereSaved(t *testing.T) {
	const clean = "# pinned\n-i https://pypi.org/simple\n\nrequests==2.31.0 \\\n    --hash=sha256:aa \\\n    --hash=sha256:bb\n    # via me\n" +
		"-r more/dev.txt\nsix\t== 1.16 --hash sha256:cc  # why\ncolorama==1; os_name == 'nt' --hash=sha256:dd"
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	powerShell, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	for _, content := range []string{clean, windows, "\ufeff" + windows, powerShell, strings.ReplaceAll(clean, "\n", "\r")} {
		wants(t, needOf("pypi", "", "requirements.txt", content, "more/dev.txt", "--requirement=../requirements.txt\npytest==8 --hash=sha256:ee\n"),
			"colorama==1; os_name == 'nt' pytest==8 requests==2.31.0 six==1.16")
	}
}

func TestOtherProjectFilesAreRead(t *testing.T) {
	wants(t, needOf("mixed", "", "package.json", `{"dependencies": {"a": "^1", "b": ""}, "devDependencies": {"a": "2", "jest": "*"}}`, "requirements.txt", "a"),
		"a@^1 b jest@* a")
	wants(t, needOf("cargo", "", "Cargo.toml", "[dependencies]\nrand = '0.8.5'\nserde = { version = '1', features = ['rc', 'derive'] }"),
		"rand@^0.8.5 serde[derive,rc]@^1")
}

func TestBadProjectFilesNameThePlace(t *testing.T) {
	for _, c := range []struct{ kind, file, content, want string }{
		{"pypi", "requirements.txt", "six\n-e .\n", "requirements.txt, line 2"},
		{"pypi", "requirements.txt", "a==1 --hash=sha256:aa\nb==1", "line 2: b has no --hash"},
		{"pypi", "requirements.txt", "a>=1 --hash=sha256:aa", "needs an exact version"},
		{"pypi", "requirements.txt", "a==1 --hash=md5:aa", "--hash=sha256:DIGEST"},
		{"cargo", "Cargo.toml", "[patch.crates-io]\na = { path = 'x' }", "[patch]"},
		{"cargo", "Cargo.toml", "[dependencies]\na = { registry-index = 'x' }", "has registry-index"},
		{"pypi", "requirements.txt", "-r /etc/passwd", "is not among the files"},
		{"pypi", "requirements.txt", "s\x00i\x00x\x00", "save it as UTF-8"},
		{"pypi", "requirements.txt", strings.Repeat("a\n", 2000), "at most 1000 packages"},
		{"npm", "package.json", `{"dependencies": {"a": "github:b/c"}}`, "package.json: dependency"},
		{"npm", "package.json", strings.Repeat("[", 100_000), "package.json is not valid"},
		{"go", "go.mod", "module m\nreplace a.test/b => ../b", "replace is refused"},
		{"cargo", "Cargo.toml", "[dependencies]\na = { git = 'x' }", "has git"},
		{"cargo", "Cargo.toml", "a = " + strings.Repeat("[", 100_000), "too complex"},
	} {
		if _, err := manager.Wanted(needOf(c.kind, "", c.file, c.content), nil); !errors.Is(err, packages.ErrSpec) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: got %v, want %q", c.content, err, c.want)
		}
	}
}

func TestAPrefixNamesTheLanguagesOwnEcosystemOrAnother(t *testing.T) {
	n := needOf("go", "")
	n.Declared = []string{"go:github.com/google/uuid@1.6.0", "cargo:ripgrep@14", " pypi:Black"}
	wants(t, n, "ripgrep@14 github.com/google/uuid@v1.6.0 black")
	// An import is not met by another ecosystem's package of the same name.
	n = needOf("pypi", "six")
	n.Declared = []string{"npm:six@1"}
	wants(t, n, "six@1 six")
}
