//go:build slow

package python_test

import (
	"os"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// When the font is installed is tested with a small one, in package ecosystems.
func TestEachLibrarysPictureHasItsCJKLabels(t *testing.T) {
	if os.Getenv("SANDPIT_TEST_FONT") == "" {
		t.Skip("set SANDPIT_TEST_FONT to install the real font, which has 180 MB")
	}
	// Boxes, and blanks, look the same whatever the character.
	runInSession(t, sandpittest.Runner(t, sandpit.Policy{}), []example{
		{code: "import io\ndiffer = lambda draw: len({draw(text) for text in '北京とう서울'})"},
		{
			code: pyplot + "def draw(text): plt.figure().text(0, 0, text); plt.savefig(file := io.BytesIO()); plt.close(); " +
				"return file.getvalue()\ndiffer(draw)",
			result: "6",
		},
		{
			code: "import altair as alt\nchart = alt.Chart(alt.Data(values=[{}])).mark_point()\n" +
				"def draw(text): chart.properties(title=text).save(file := io.BytesIO(), 'png'); return file.getvalue()\ndiffer(draw)",
			result: "6",
		},
		{
			code:      "import plotly.graph_objects as go\ndiffer(lambda text: go.Figure(layout_title_text=text).to_image())",
			timeoutMS: 120_000, result: "6",
		},
	})
}
