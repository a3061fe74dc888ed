package ecosystems_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sandpit/sandpit"
)

// npmIndexes starts two indexes that use the same names. It makes a proxy on
// loopback stand for every other host, and fails the test if that is asked.
func npmIndexes(t *testing.T) (first, second *index) {
	first, second = newIndex(t), newIndex(t)
	second.unique = first.unique
	first.Start()
	second.Start()
	outside := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("%s was asked", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(outside.Close)
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if lower := strings.ToLower(name); strings.HasPrefix(lower, "npm_config_") || strings.HasSuffix(lower, "_proxy") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("HTTPS_PROXY", outside.URL)
	t.Setenv("HTTP_PROXY", outside.URL)
	t.Setenv("JSR_URL", first.URL+"/jsr")
	t.Setenv("npm_config_globalconfig", filepath.Join(t.TempDir(), "absent"))
	first.npmrc()
	return first, second
}

// npmrc gives the operator an .npmrc with this registry and further lines, saved as Notepad would.
func (x *index) npmrc(lines ...string) {
	file := filepath.Join(x.t.TempDir(), "npmrc")
	must(x.t, os.WriteFile(file, []byte(x.name("\ufeffregistry="+x.URL+"\r\n"+strings.Join(lines, "\r\n")+"\r\n")), 0o600))
	x.t.Setenv("npm_config_userconfig", file)
}

func npmDaysAgo(days float64) string {
	return time.Now().Add(-time.Duration(days * 24 * float64(time.Hour))).UTC().Format(time.RFC3339)
}

// npmDated publishes versions 1.0.0, 2.0.0 and so on, each some days old.
// As on the public registry, only the full metadata has their dates.
func (x *index) npmDated(name string, ages ...float64) {
	dates, listing := object{"created": npmDaysAgo(ages[0])}, object{}
	for i, age := range ages {
		version := string(rune('1'+i)) + ".0.0"
		x.npm(name, version, nil, nil)
		dates[version], dates["modified"] = npmDaysAgo(age), npmDaysAgo(age)
	}
	must(x.t, json.Unmarshal(x.pages[x.name("/"+name)], &listing))
	listing["modified"] = dates["modified"]
	x.put("/"+name, []byte(encode(listing)))
	listing["time"] = dates
	x.put("/full/"+name, []byte(encode(listing)))
	x.answer(func(w http.ResponseWriter, r *http.Request) bool {
		x.mu.Lock()
		defer x.mu.Unlock()
		full := x.pages["/full"+r.URL.Path]
		if full == nil || strings.Contains(r.Header.Get("Accept"), "install-v1") {
			return false
		}
		_, _ = w.Write(full)
		return true
	})
}

// npmFail makes the index answer with a status where the path has part in it.
func (x *index) npmFail(status int, part string) {
	x.answer(func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.Contains(r.URL.Path, part) {
			return false
		}
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(status)
		return true
	})
}

// npmStops wants an install_error with a phrase, which is or is not to be tried again.
func npmStops(t *testing.T, result *sandpit.Result, retry bool, phrase string) {
	t.Helper()
	fails(t, result, sandpit.StatusInstallError, phrase)
	if strings.Contains(encode(result), `"retry":true`) != retry {
		t.Fatalf("want retry to be %v, got %s", retry, encode(result))
	}
}

// npmFaults checks whose fault each failure is, for a published package and the path of its archive.
func (x *index) npmFaults(t *testing.T, archive string, run func(suffix string) *sandpit.Result) {
	t.Helper()
	npmStops(t, run("absent"), false, "no package named")
	for _, part := range []string{"", archive} {
		x.npmFail(http.StatusServiceUnavailable, part)
		npmStops(t, run(""), true, "HTTP 503")
		x.npmFail(http.StatusUnauthorized, part)
		npmStops(t, run(""), false, "HTTP 401")
	}
}
