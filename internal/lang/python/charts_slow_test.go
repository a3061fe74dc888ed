//go:build slow

package python_test

import (
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// checks defines is_offline for a page, and is_drawn for a picture with a bar in it.
const checks = `
from html.parser import HTMLParser
def is_offline(name):
    sources = []
    class Page(HTMLParser):
        def handle_starttag(self, tag, attributes):
            sources.extend(value for key, value in attributes if key in ("src", "href"))
    Page().feed(text := open(name).read())
    return not sources and len(text) > 500_000
def is_drawn(name):
    return (data := open(name, "rb").read()).startswith(b"\x89PNG") and len(data) > 3000
`

const bar = "import plotly.graph_objects as go\nbar = lambda n: go.Figure(go.Bar(y=[n, 5]))\n"

func both(stem string) []string { return []string{stem + ".html", stem + ".png"} }

func TestAPlotlyFigureIsAPictureAndAPage(t *testing.T) {
	runInSession(t, sandpittest.Runner(t, sandpit.Policy{}), []example{
		{code: checks + bar + "fig = bar(1); fig.show(renderer='browser'); fig", timeoutMS: 120_000, made: both("figure-1")},
		{code: "is_offline('figure-1.html') and is_drawn('figure-1.png')", result: "true"},
		{code: "fig", made: both("figure-2")},
		{code: "from plotly.offline import *\ninit_notebook_mode(connected=True); iplot([go.Bar(y=[1])])", made: both("figure-3")},
		{code: "plot(fig, filename='own.html'); fig.show()", made: []string{"figure-4.png", "own.html"}},
		{code: "fig.show(); fig.write_image('own.png'); assert is_drawn('own.png')", made: []string{"figure-5.html", "own.png"}},
		{code: "fig.to_image('svg', width=123).count(b'width=\"123\"') > 0", result: "true"},
		{
			code: "import plotly.io\nplotly.io.defaults.topojson = 'file:///absent/'\ngo.Figure(go.Choropleth(locations=['FRA'], z=[1]))",
			made: []string{"figure-6.html"}, stderrHas: []string{"without its picture", "topojson"},
		},
	})
}

func TestAPlotlyFigureWithNoBrowserIsAPage(t *testing.T) {
	runInSession(t, sandpittest.Runner(t, sandpit.Policy{}), []example{
		{
			code:         "import os; os.environ['BROWSER_PATH'] = '/absent'\n" + bar + "bar(1).show()",
			dependencies: []string{"kaleido>=1"}, made: []string{"figure-1.html"},
			stderrHas: []string{"needs a browser", "kaleido==0.2.1"},
		},
		{
			code: "bar(2).write_image('own.png')", status: sandpit.StatusError,
			made: []string{"figure-2.html"}, stderrHas: []string{"needs a browser"},
		},
	})
}

func TestAFigureComesBackWhereItsRendererIsForbidden(t *testing.T) {
	example{code: bar + "bar(1).show()", made: []string{"figure-1.html"}, stderrHas: []string{"needs a browser"}}.
		run(t, sandpittest.Runner(t, sandpit.Policy{AllowPackages: []string{"plotly"}}), "")
}

func TestAnAltairChartIsAPictureAndAPage(t *testing.T) {
	const chart = "import altair as alt\nchart = alt.Chart(alt.Data(values=[{'n': 2}])).mark_bar().encode(y='n:Q')\n"
	runInSession(t, sandpittest.Runner(t, sandpit.Policy{}), []example{
		{code: checks + chart + "chart.show(); chart.display(); chart", timeoutMS: 120_000, made: both("figure-1")},
		{code: "chart | chart", made: both("figure-2")},
		{code: "chart.save('own.html')", made: []string{"figure-3.png", "own.html"}},
		{code: "chart.save('own.png'); chart", made: []string{"figure-4.html", "own.png"}},
		{code: "is_offline('figure-1.html') and is_offline('own.html') and is_drawn('figure-2.png')", result: "true"},
	})
}
