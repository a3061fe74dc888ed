package ecosystems_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

// An index is a package index on loopback, for every ecosystem at once.
type index struct {
	*httptest.Server
	t testing.TB
	// unique is in each package's name, since the cache is shared and outlives the test.
	unique string

	mu       sync.Mutex
	pages    map[string][]byte
	releases map[string]map[string]any
	asked    []string
	// intercept may answer a request in the index's place.
	intercept func(w http.ResponseWriter, r *http.Request) bool
}

func newIndex(t testing.TB) *index {
	x := &index{t: t, unique: "p" + strings.ToLower(rand.Text()[:10]), pages: map[string][]byte{}, releases: map[string]map[string]any{}}
	x.Server = httptest.NewUnstartedServer(x)
	t.Cleanup(x.Close)
	return x
}

// startIndex starts an index and points the settings of pip, npm and Deno at it.
func startIndex(t testing.TB) *index {
	// uv comes from the real index, before the settings hide that.
	if err := fetchUV(); err != nil {
		t.Fatal(err)
	}
	x := newIndex(t)
	x.Start()
	t.Setenv("UV_DEFAULT_INDEX", x.URL+"/simple")
	t.Setenv("npm_config_registry", x.URL)
	t.Setenv("JSR_URL", x.URL+"/jsr")
	return x
}

var fetchUV = sync.OnceValue(func() error {
	runner, err := sandpit.New(sandpittest.Policy(sandpit.Policy{}))
	if err != nil {
		return err
	}
	defer runner.Close()
	result, _ := runner.Run(context.Background(), sandpit.Request{Language: "python", Code: "pass", Dependencies: []string{"six==1.16.0"}})
	if result.Status != sandpit.StatusOK {
		return fmt.Errorf("%s: %s", result.Status, result.Error)
	}
	return nil
})

func (x *index) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x.mu.Lock()
	x.asked = append(x.asked, r.URL.Path)
	page, ok := x.pages[r.URL.Path]
	intercept := x.intercept
	x.mu.Unlock()
	switch {
	case intercept != nil && intercept(w, r):
	case !ok:
		http.NotFound(w, r)
	default:
		if strings.HasSuffix(r.URL.Path, ".ts") {
			w.Header().Set("Content-Type", "application/typescript")
		}
		_, _ = w.Write(page)
	}
}

func (x *index) answer(intercept func(w http.ResponseWriter, r *http.Request) bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.intercept = intercept
}

// count says how many requests had a path with part in it.
func (x *index) count(part string) (n int) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, path := range x.asked {
		if strings.Contains(path, x.name(part)) {
			n++
		}
	}
	return n
}

// name fills in the unique word wherever text has a "§".
func (x *index) name(text string) string { return strings.ReplaceAll(text, "§", x.unique) }

func (x *index) put(path string, content []byte) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.pages[x.name(path)] = content
}

// release adds a file to a Python project's page.
func (x *index) release(project, file string, content []byte) {
	project, file = x.name(project), x.name(file)
	x.put("/files/"+file, content)
	x.mu.Lock()
	defer x.mu.Unlock()
	page := "/simple/" + project + "/"
	x.pages[page] = fmt.Appendf(x.pages[page], "<a href=\"../../files/%s#sha256=%x\">%[1]s</a>\n", file, sha256.Sum256(content))
}

// wheel publishes a project whose one module has its VERSION.
func (x *index) wheel(project, version string, requires ...string) {
	x.wheelWith(project, version, map[string]string{project + ".py": fmt.Sprintf("VERSION = %q\n", version)}, requires...)
}

func (x *index) wheelWith(project, version string, files map[string]string, requires ...string) {
	info := project + "-" + version + ".dist-info/"
	files[info+"METADATA"] = fmt.Sprintf("Metadata-Version: 2.1\nName: %s\nVersion: %s\n", project, version)
	for _, requirement := range requires {
		files[info+"METADATA"] += "Requires-Dist: " + requirement + "\n"
	}
	files[info+"WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
	record := info + "RECORD,,\n"
	for name := range files {
		record += name + ",,\n"
	}
	files[info+"RECORD"] = record
	x.release(project, project+"-"+version+"-py3-none-any.whl", x.zip(files))
}

func (x *index) zip(files map[string]string) []byte {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for name, content := range files {
		w, err := archive.Create(x.name(name))
		must(x.t, err)
		_, _ = w.Write([]byte(x.name(content)))
	}
	must(x.t, archive.Close())
	return data.Bytes()
}

func (x *index) tarball(files map[string]string) []byte {
	var data bytes.Buffer
	zipped := gzip.NewWriter(&data)
	archive := tar.NewWriter(zipped)
	for name, content := range files {
		content = x.name(content)
		must(x.t, archive.WriteHeader(&tar.Header{Name: x.name(name), Mode: 0o755, Size: int64(len(content))}))
		_, _ = archive.Write([]byte(content))
	}
	must(x.t, errors.Join(archive.Close(), zipped.Close()))
	return data.Bytes()
}

type object = map[string]any

func encode(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}

// npm publishes a package that exports its version.
func (x *index) npm(name, version string, fields object, files map[string]string) {
	manifest := object{"name": name, "version": version}
	maps.Copy(manifest, fields)
	packed := map[string]string{"package/package.json": encode(manifest), "package/index.js": fmt.Sprintf("module.exports = %q", version)}
	for file, content := range files {
		packed["package/"+file] = content
	}
	data, path := x.tarball(packed), "/tarballs/"+name+"-"+version+".tgz"
	digest := sha512.Sum512(data)
	manifest["dist"] = object{"tarball": x.URL + path, "integrity": "sha512-" + base64.StdEncoding.EncodeToString(digest[:])}
	if x.releases[name] == nil {
		x.releases[name] = object{}
	}
	x.releases[name][version] = manifest
	x.put(path, data)
	x.put("/"+name, []byte(x.name(encode(object{"name": name, "dist-tags": object{"latest": version}, "versions": x.releases[name]}))))
}

// jsr publishes a package whose exports "." and "./more" give its version.
func (x *index) jsr(name, version string) {
	source := fmt.Appendf(nil, "export default %q as string;\n", version)
	file := object{"size": len(source), "checksum": fmt.Sprintf("sha256-%x", sha256.Sum256(source))}
	x.put("/jsr/"+name+"/"+version+"/mod.ts", source)
	x.put("/jsr/"+name+"/"+version+"/more.ts", source)
	x.put("/jsr/"+name+"/"+version+"_meta.json", []byte(encode(object{
		"exports": object{".": "./mod.ts", "./more": "./more.ts"}, "manifest": object{"/mod.ts": file, "/more.ts": file},
	})))
	if x.releases[name] == nil {
		x.releases[name] = object{}
	}
	x.releases[name][version] = object{}
	x.put("/jsr/"+name+"/meta.json", []byte(encode(object{"latest": version, "versions": x.releases[name]})))
}

// run fills in the unique word throughout the request, and gives the result with "§" in its place.
func (x *index) run(runner *sandpit.Runner, language, code string, change ...func(*sandpit.Request)) *sandpit.Result {
	request := sandpit.Request{Language: language, Code: code, TimeoutMS: 120_000}
	for _, f := range change {
		f(&request)
	}
	must(x.t, json.Unmarshal([]byte(x.name(encode(request))), &request))
	result, _ := runner.Run(x.t.Context(), request)
	must(x.t, json.Unmarshal([]byte(strings.ReplaceAll(encode(result), x.unique, "§")), result))
	return result
}

func with(dependencies ...string) func(*sandpit.Request) {
	return func(r *sandpit.Request) { r.Dependencies = dependencies }
}

func file(path, content string) func(*sandpit.Request) {
	return func(r *sandpit.Request) { r.Files = append(r.Files, sandpit.File{Path: path, Content: content}) }
}

func in(session string) func(*sandpit.Request) {
	return func(r *sandpit.Request) { r.Session = session }
}

func prints(t testing.TB, result *sandpit.Result, want string) {
	t.Helper()
	if result.Status != sandpit.StatusOK || result.Stdout != want+"\n" {
		t.Fatalf("want the output %q, got %s", want, encode(result))
	}
}

func fails(t testing.TB, result *sandpit.Result, status sandpit.Status, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if result.Status != status || !strings.Contains(result.Error, phrase) {
			t.Fatalf("want %s with %q, got %s", status, phrase, encode(result))
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func need(t testing.TB, tool string) {
	t.Helper()
	if _, err := exec.LookPath(tool); err != nil {
		sandpittest.Missing(t, tool)
	}
}
