package librechat

import (
	"io"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sandpit/sandpit/internal/front/api"
	"github.com/sandpit/sandpit/internal/packages"
	"github.com/sandpit/sandpit/internal/packages/pypi"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/toolchain"
)

// preinstalled are the modules that models can import on the service. Shell code is only
// searched, not parsed, so a name outside this list is never taken for a package.
var preinstalled = strings.Fields(`
	PIL PyPDF2 barcode bs4 cairosvg chdb cv2 docx docx2python docxtpl exifread folium fontTools geopandas gpxpy hachoir imageio
	jinja2 lifelines lxml mammoth markitdown matplotlib networkx numba numexpr numpy openpyxl osmnx pandas patsy pdf2image
	pdfminer plotly pptx pyarrow pyogrio pyproj pytesseract qrcode rasterio reportlab requests rioxarray scipy seaborn shapely
	skimage sklearn statsmodels svglib sympy tabulate vsdx wordcloud xlrd xlsxwriter`)

var (
	// importedNames finds "from a.b import", "import a.b as c, d" and "python3 -m a".
	importedNames = sync.OnceValue(func() *regexp.Regexp {
		const module = `[\w.]+(?: as \w+)?`
		return regexp.MustCompile(`(?:\b|\\n)(?:from ([\w.]+) import\b|import (` + module + `(?:, *` + module + `)*)|` +
			`python3? -m ([\w.]+))`)
	})
	scriptNames = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\pL\pN_-]+\.(?:py|sh)\b`) })
)

// maxSearched bounds the bytes of a request's scripts that are read for their imports.
const maxSearched = 1 << 20

// pythonLibraries returns the packages that shell code imports in Python, itself or through the scripts among its files.
// Sandpit infers none for a shell, and newer LibreChats run all their Python through one.
func pythonLibraries(call api.Call, code string, inputs map[string]file) (dependencies []string) {
	policy := call.Runner.Policy()
	if policy.HostPackages || policy.Images["bash"] != "" {
		// The operator has chosen the libraries.
		return nil
	}
	unread := map[string][]file{}
	for name, f := range inputs {
		unread[path.Base(name)] = append(unread[path.Base(name)], f)
	}
	need := packages.Need{Program: new(toolchain.Program)}
	room := int64(maxSearched)
	for texts := []string{code}; len(texts) > 0; texts = texts[1:] {
		// The packages that a library needs for one feature are guessed from the words in .py files.
		need.Program.Files = append(need.Program.Files, sandbox.File{Path: "main.py", Data: []byte(texts[0])})
		scripts := scriptNames().FindAllString(texts[0], -1)
		for _, module := range modulesIn(texts[0]) {
			parts := strings.Split(module, ".")
			scripts = append(scripts, parts[len(parts)-1]+".py")
			if top := parts[0]; slices.Contains(preinstalled, top) && !slices.Contains(need.Imports, top) {
				need.Imports = append(need.Imports, top)
			}
		}
		for _, script := range scripts {
			for _, f := range unread[script] {
				if f.size <= room {
					texts, room = append(texts, readScript(call, f)), room-f.size
				}
			}
			delete(unread, script)
		}
	}
	// One dependency that cannot be had costs all the others, which a mere guess must not.
	mayGuess := !policy.NoInstall && policy.AllowPackages == nil
	for _, spec := range (pypi.Ecosystem{}).AddImports(need, nil) {
		if mayGuess || spec.Origin != packages.Guessed {
			dependencies = append(dependencies, spec.String())
		}
	}
	return dependencies
}

func modulesIn(text string) (modules []string) {
	for _, match := range importedNames().FindAllStringSubmatch(text, -1) {
		for item := range strings.SplitSeq(match[1]+match[2]+match[3], ",") {
			modules = append(modules, strings.Fields(item)[0])
		}
	}
	return modules
}

// readScript leaves it to the run to report a file that has just gone.
func readScript(call api.Call, f file) string {
	content, _, err := call.Uploads.Open(f.upload)
	if err != nil {
		return ""
	}
	defer content.Close()
	text, _ := io.ReadAll(content)
	return string(text)
}
