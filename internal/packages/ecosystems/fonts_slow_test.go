//go:build slow

package ecosystems_test

import (
	"encoding/hex"
	"net/http"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// makeFont prints a font in which U+5317 and U+5318 differ. matplotlib brings fontTools.
const makeFont = `
import io
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
def triangle(top):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0)); pen.lineTo((top, 800)); pen.lineTo((900, 0)); pen.closePath()
    return pen.glyph()
glyphs = {".notdef": triangle(400), "left": triangle(0), "right": triangle(900)}
font = FontBuilder(1000)
font.setupGlyphOrder(list(glyphs)); font.setupCharacterMap({0x5317: "left", 0x5318: "right"}); font.setupGlyf(glyphs)
font.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 0))); font.setupHorizontalHeader(ascent=800, descent=-200)
font.setupNameTable({"familyName": "Test", "styleName": "Regular", "psName": "Test"}); font.setupOS2(); font.setupPost()
font.save(file := io.BytesIO())
print(file.getvalue().hex(), end="")
`

// labels has CJK text only in a comment. Boxes look the same whatever the character.
const labels = `
import io
from matplotlib.figure import Figure  # 北
def drawn(text):
    figure = Figure((1, 1))
    figure.text(0.1, 0.1, text)
    figure.savefig(file := io.BytesIO())
    return file.getvalue()
def check(tail=""):
    print(drawn(chr(0x5317) + tail) != drawn(chr(0x5318) + tail))
`

func TestAChartGetsAFontWhereItMayHaveCJKText(t *testing.T) {
	x, runner := condaStart(t)
	if x.run(runner, "bash", "find /usr/share/fonts | grep -qiE 'cjk|wqy|sourcehan'").ExitCode == 0 {
		t.Skip("the host has such a font")
	}
	font, err := hex.DecodeString(x.run(runner, "python", makeFont, with("matplotlib")).Stdout)
	must(t, err)
	x.conda("font-ttf-noto-cjk", "1.0", 400, map[string]string{"fonts/NotoSansMonoCJKsc-VF.ttf": string(font)})
	says := func(result *sandpit.Result, stdout, line string) {
		t.Helper()
		prints(t, result, stdout)
		if !strings.Contains(result.Stderr, line) || strings.Count(result.Stderr, "\n") != min(len(line), 1) {
			t.Fatalf("want only the line %q, got %s", line, encode(result))
		}
	}

	forbidding := sandpittest.Runner(t, sandpit.Policy{AllowPackages: []string{"matplotlib"}})
	says(x.run(forbidding, "python", labels+"city = '北'; check()"), "False", "could not be installed")
	first := x.run(runner, "python", labels+"latin = drawn('Sales'); check()", in("new"))
	says(first, "False", "Add conda:font-ttf-noto-cjk to dependencies")
	if n := x.count("conda-forge"); n != 0 {
		t.Errorf("the channel was asked %d times with no sign that the font is needed", n)
	}
	says(x.run(runner, "python", "check(); print(drawn('Sales') == latin)", in(first.Session)), "True\nTrue", "")

	const absentFont = "import matplotlib; matplotlib.rc('font', family='SimHei')\n"
	says(x.run(runner, "python", labels+absentFont+"check(); check('$m^2$')", file("a.json", `"\u5317"`)), "True\nTrue", "")
	says(x.run(runner, "python", labels+"check()", func(r *sandpit.Request) { r.Stdin = "北" }), "True", "")
	earlier := x.run(runner, "python", "open(name := 'a.csv', 'wb').write(bytes([0xb1, 0xb1])); encoding = 'gbk'", in("new"))
	says(x.run(runner, "python", labels+"check()", in(earlier.Session)), "True", "")

	x, runner = condaStart(t)
	x.answer(func(w http.ResponseWriter, _ *http.Request) bool { w.WriteHeader(http.StatusForbidden); return true })
	says(x.run(runner, "python", labels+"city = '北'; check()"), "False", "could not be installed")
}

func TestAnOptionalPackageThatCannotBeHadDoesNotCostTheOthers(t *testing.T) {
	x := startIndex(t)
	x.wheel("plotly", "1.0")
	x.wheel("statsmodels", "1.0")
	x.wheel("kaleido", "1.0")
	runner := sandpittest.Runner(t, sandpit.Policy{})
	const code = "import importlib.util, plotly  # trendline\n" +
		"for name in 'statsmodels', 'kaleido': print(bool(importlib.util.find_spec(name)))"
	prints(t, x.run(runner, "python", code), "True\nFalse")
}
