package deps

import (
	"errors"
	"strings"
	"testing"
)

var goodSpecs = []struct{ kind, text, want string }{
	{kindPyPI, " Scikit_Learn ", "scikit-learn"},
	{kindPyPI, "pandas[plot, excel] >= 2.0, <3", "pandas[excel,plot]>=2.0,<3"},
	{kindPyPI, "six (==1.16.*)", "six==1.16.*"},
	{kindPyPI, "requests@2.31.0", "requests==2.31.0"},
	{kindPyPI, `tomli;python_version<"3.11"`, `tomli; python_version<"3.11"`},
	{kindPyPI, "opencv-python==4.10.0.84", "opencv-python-headless==4.10.0.84"},
	{kindMixed, "pytest", "pytest"},
	{kindMixed, "npm:typescript@5", "typescript@5"},
	{kindNPM, "@types/node@>=18 <21", "@types/node@>=18 <21"},
	{kindNPM, "lodash==4.17.21", "lodash@4.17.21"},
	{kindNPM, "JSONStream@next", "JSONStream@next"},
	{kindDeno, "jsr:@std/path@^1", "@std/path@^1"},
	{kindGo, "github.com/google/uuid@1.6.0", "github.com/google/uuid@v1.6.0"},
	{kindGo, "gopkg.in/yaml.v3", "gopkg.in/yaml.v3"},
	{kindCargo, `rand = "0.8.5"`, "rand@0.8.5"},
	{kindCargo, "rand@0.8.5", "rand@=0.8.5"},
	{kindCargo, "serde[derive]@1", "serde[derive]@1"},
}

var badSpecs = []string{
	"", "-e .", "--index-url=http://x.test", ".", "..", "./a", "../a", "/etc/passwd", `C:\a`, "~/a", "file:a", "a/b/../..",
	"a @ https://x.test/a.whl", "a@https://x.test/a.tgz", "git+https://x.test/a", "github:a/b", "a@b/c", "a@npm:b", "a@file:..", "a@..",
	"a@b.tgz", "a\n--pre", "a; os_name=='posix' --hash=x", "a==1 -r b", "${HOME}", "a\x00", "x.test/...", "x.test/a@-u",
	strings.Repeat("a", 600),
}

func TestSpecsAreReadAsTheirEcosystemsWriteThem(t *testing.T) {
	for _, c := range goodSpecs {
		if s, err := parseSpec(c.kind, c.text); err != nil || s.String() != c.want {
			t.Errorf("%s %q: got %q, %v; want %q", c.kind, c.text, s, err, c.want)
		}
	}
}

func TestOptionsPathsAndURLsAreRefused(t *testing.T) {
	refused := func(kind, text string) {
		if s, err := parseSpec(kind, text); !errors.Is(err, ErrSpec) {
			t.Errorf("%s %q was read as %q", kind, text, s)
		}
	}
	for _, kind := range []string{kindPyPI, kindNPM, kindDeno, kindGo, kindCargo, kindMixed} {
		for _, text := range badSpecs {
			refused(kind, text)
		}
	}
	refused(kindPyPI, "a-1.0-py3-none-any.whl")
	refused(kindPyPI, "a.tar.gz")
	refused(kindNPM, "user/repo")
	refused(kindGo, "all")
	refused(kindGo, "main.go")
}

func FuzzSpec(f *testing.F) {
	for _, c := range goodSpecs {
		f.Add(c.text)
	}
	for _, text := range badSpecs {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, kind := range []string{kindPyPI, kindNPM, kindGo, kindCargo} {
			s, err := parseSpec(kind, text)
			if err != nil {
				continue
			}
			shown := s.String()
			if strings.ContainsAny(shown[:1], "-./~") || strings.ContainsAny(shown, ":\\$#%\n\r\x00") ||
				strings.Contains(s.Version, "/") || strings.Contains("/"+s.Name+"/", "/../") || kind == kindPyPI && strings.ContainsAny(shown, "/@") {
				t.Errorf("%s %q became %q, which an installer could take for more than a package", kind, text, shown)
			}
			if again, err := parseSpec(kind, shown); len(shown) <= maxSpecLength && (err != nil || again.Name != s.Name) {
				t.Errorf("%s %q became %q, and that %q (%v)", kind, text, shown, again, err)
			}
			satisfies(kind, "1.2.3", s.Version)
		}
		if s, ok := parseSpecifier(text); ok && s.Kind != kindURL && (s.Name[0] == '-' || s.Name[0] == '.' || strings.Contains(s.Path+"/", "/../")) {
			t.Errorf("the import %q became %q", text, s)
		}
	})
}

func TestARangeIsMetOnlyWhenThatIsSure(t *testing.T) {
	for _, c := range []struct{ kind, version, met, unmet string }{
		{kindPyPI, "2.2.3", ">=2,<3 ==2.2.* ~=2.1 ~=2.2.1 !=2.2 >2.2 ==2.2.3.0", "==2.2 <=2.2 ~=2.1.0 !=2.* ===2.2.3 >=2.2.3rc1"},
		{kindPyPI, "2.0.0rc1", "*", ">=1 ==2.0.0"},
		{kindNPM, "4.17.21", "4 4.17 4.x ^4.1 ~4.17.2 >=4 <=4.17 4.17.21 latest", "4.17.2 ^3 ~4.16 >4.17 next 4||5"},
		{kindNPM, "0.2.5", "^0.2.1 ^0", "^0.1 ^0.0.5"},
		{kindCargo, "1.4.0", "1.2 =1.4.0 1.*", "=1.2 1.5 1.2.*"},
	} {
		for ranges, want := range map[string]bool{c.met: true, c.unmet: false} {
			for _, r := range strings.Fields(ranges) {
				if satisfies(c.kind, c.version, r) != want {
					t.Errorf("%s %s in %s: want %v", c.kind, c.version, r, want)
				}
			}
		}
	}
}
