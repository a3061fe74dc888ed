package packages_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/deno"
	"github.com/sandpit/sandpit/internal/packages/npm"
)

var goodSpecs = []struct{ kind, text, want string }{
	{"pypi", " Scikit_Learn ", "scikit-learn"},
	{"pypi", "pandas[plot, excel] >= 2.0, <3", "pandas[excel,plot]>=2.0,<3"},
	{"pypi", "six (==1.16.*)", "six==1.16.*"},
	{"pypi", "requests@2.31.0", "requests==2.31.0"},
	{"pypi", `tomli;python_version<"3.11"`, `tomli; python_version<"3.11"`},
	{"pypi", "opencv-python==4.10.0.84", "opencv-python-headless==4.10.0.84"},
	{"mixed", "pytest", "pytest"},
	{"mixed", "npm:typescript@5", "typescript@5"},
	{"npm", "@types/node@>=18 <21", "@types/node@>=18 <21"},
	{"npm", "lodash==4.17.21", "lodash@4.17.21"},
	{"npm", "JSONStream@next", "JSONStream@next"},
	{"deno", "jsr:@std/path@^1", "@std/path@^1"},
	{"go", "github.com/google/uuid@1.6.0", "github.com/google/uuid@v1.6.0"},
	{"go", "gopkg.in/yaml.v3", "gopkg.in/yaml.v3"},
	{"cargo", `rand = "0.8.5"`, "rand@0.8.5"},
	{"cargo", "rand@0.8.5", "rand@=0.8.5"},
	{"cargo", "serde[derive]@1", "serde[derive]@1"},
}

var badSpecs = []string{
	"", "-e .", "--index-url=http://x.test", ".", "..", "./a", "../a", "/etc/passwd", `C:\a`, "~/a", "file:a", "a/b/../..",
	"a @ https://x.test/a.whl", "a@https://x.test/a.tgz", "git+https://x.test/a", "github:a/b", "a@b/c", "a@npm:b", "a@file:..", "a@..",
	"a@b.tgz", "a\n--pre", "a; os_name=='posix' --hash=x", "a==1 -r b", "${HOME}", "a\x00", "x.test/...", "x.test/a@-u",
	strings.Repeat("a", 600),
}

func TestSpecsAreReadAsTheirEcosystemsWriteThem(t *testing.T) {
	for _, c := range goodSpecs {
		if s, err := manager.Parse(c.kind, c.text); err != nil || s.String() != c.want {
			t.Errorf("%s %q: got %q, %v; want %q", c.kind, c.text, s, err, c.want)
		}
	}
}

func TestOptionsPathsAndURLsAreRefused(t *testing.T) {
	refused := func(kind, text string) {
		if s, err := manager.Parse(kind, text); !errors.Is(err, packages.ErrSpec) {
			t.Errorf("%s %q was read as %q", kind, text, s)
		}
	}
	for _, kind := range []string{"pypi", "npm", "deno", "go", "cargo", "mixed"} {
		for _, text := range badSpecs {
			refused(kind, text)
		}
	}
	refused("pypi", "a-1.0-py3-none-any.whl")
	refused("pypi", "a.tar.gz")
	refused("npm", "user/repo")
	refused("go", "all")
	refused("go", "main.go")
}

func FuzzSpec(f *testing.F) {
	for _, c := range goodSpecs {
		f.Add(c.text)
	}
	for _, text := range badSpecs {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, kind := range []string{"pypi", "npm", "go", "cargo"} {
			s, err := manager.Parse(kind, text)
			// Another's prefix gives that ecosystem's spec, which has its own turn.
			if err != nil || s.Kind.Name != kind {
				continue
			}
			shown := s.String()
			if strings.ContainsAny(shown[:1], "-./~") || strings.ContainsAny(shown, ":\\$#%\n\r\x00") ||
				strings.Contains(s.Version, "/") || strings.Contains("/"+s.Name+"/", "/../") || kind == "pypi" && strings.ContainsAny(shown, "/@") {
				t.Errorf("%s %q became %q, which an installer could take for more than a package", kind, text, shown)
			}
			if again, err := manager.Parse(kind, shown); len(shown) <= packages.MaxSpecLength && (err != nil || again.Name != s.Name) {
				t.Errorf("%s %q became %q, and that %q (%v)", kind, text, shown, again, err)
			}
			manager.Satisfies(kind, "1.2.3", s.Version)
		}
		imported := deno.Ecosystem{}.AddImports(packages.Need{Imports: []string{text}}, nil)
		if s, ok := npm.ParseImport(text); ok {
			imported = append(imported, s)
		}
		for _, s := range imported {
			if s.Kind.Name != "url" && (s.Name[0] == '-' || s.Name[0] == '.' || strings.Contains(s.Path+"/", "/../")) {
				t.Errorf("the import %q became %q", text, s)
			}
		}
	})
}

func TestARangeIsMetOnlyWhenThatIsSure(t *testing.T) {
	for _, c := range []struct{ kind, version, met, unmet string }{
		{"pypi", "2.2.3", ">=2,<3 ==2.2.* ~=2.1 ~=2.2.1 !=2.2 >2.2 ==2.2.3.0", "==2.2 <=2.2 ~=2.1.0 !=2.* ===2.2.3 >=2.2.3rc1"},
		{"pypi", "2.0.0rc1", "*", ">=1 ==2.0.0"},
		{"npm", "4.17.21", "4 4.17 4.x ^4.1 ~4.17.2 >=4 <=4.17 4.17.21 latest", "4.17.2 ^3 ~4.16 >4.17 next 4||5"},
		{"npm", "0.2.5", "^0.2.1 ^0", "^0.1 ^0.0.5"},
		{"cargo", "1.4.0", "1.2 =1.4.0 1.*", "=1.2 1.5 1.2.*"},
	} {
		for ranges, want := range map[string]bool{c.met: true, c.unmet: false} {
			for _, r := range strings.Fields(ranges) {
				if manager.Satisfies(c.kind, c.version, r) != want {
					t.Errorf("%s %s in %s: want %v", c.kind, c.version, r, want)
				}
			}
		}
	}
}
