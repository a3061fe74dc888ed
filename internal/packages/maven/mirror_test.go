package maven

import (
	"crypto/sha1"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/sandpit/sandpit/internal/packages/gateway"
	"github.com/sandpit/sandpit/internal/packages/packagetest"
)

func TestOnlyTheRepositorysGrammarIsParsed(t *testing.T) {
	for path, want := range map[string]gateway.Request{
		"a/b/c/1.0/c-1.0.jar":           {Package: "a.b:c", Version: "1.0", File: "c-1.0.jar"},
		"a/c/1/c-1.pom":                 {Package: "a:c", Version: "1", File: "c-1.pom", Metadata: true},
		"a/c/1/c-1.jar.sha1":            {Package: "a:c", Version: "1", File: "c-1.jar.sha1", Metadata: true},
		"a/c/1/c-1-bin.tar.gz":          {Package: "a:c", Version: "1", File: "c-1-bin.tar.gz"},
		"a/b/c/maven-metadata.xml":      {Package: "a.b:c", Page: "maven-metadata.xml"},
		"a/b/c/maven-metadata.xml.sha1": {Package: "a.b:c", Page: "maven-metadata.xml.sha1"},

		"": {}, "a/c/1/": {}, "c/1/c-1.jar": {}, "a/c/1/d-1.jar": {}, "a/c/1/c-2.jar": {}, "a/c/1/c-1x.jar": {}, "a/c/1/c-1.secret": {},
		"a/../1/..-1.jar": {}, "a//c/1/c-1.jar": {}, "a.b/c/1/c-1.jar": {}, "a/c/1/c-1-%2e.jar": {}, "a/c/1/c-1.jar?x": {},
		"a/c/1/c-1.jar.sha1.sha1": {}, "a/c/1-SNAPSHOT/c-1-SNAPSHOT.jar": {}, "a/c/1-SNAPSHOT/maven-metadata.xml": {},
		"a/b:c/maven-metadata.xml": {},
	} {
		if got, ok := new(server).Parse(path); ok != (want != gateway.Request{}) || ok && got != want {
			t.Errorf("%q gives %+v, %v", path, got, ok)
		}
	}
}

// serve starts a repository whose files have checksums. A file's date is the year after "published", if it has that word.
func serve(t *testing.T, asOf int, files map[string]string) *server {
	index := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		path, isChecksum := strings.CutSuffix(r.URL.Path[1:], checksumSuffix)
		content, ok := files[path]
		if _, year, dated := strings.Cut(content, "published "); dated {
			w.Header().Set("Last-Modified", "Mon, 01 Jun "+year[:4]+" 00:00:00 GMT")
		}
		switch {
		case !ok:
			http.NotFound(w, r)
		case isChecksum:
			fmt.Fprintf(w, "%x  %s\n", sha1.Sum([]byte(strings.TrimSuffix(content, "damage"))), path)
		default:
			fmt.Fprint(w, content)
		}
	}))
	t.Cleanup(index.Close)
	s := &settings{}
	for _, address := range []string{index.URL + "/empty", index.URL} {
		source, err := s.Locate("", address)
		packagetest.Must(t, err)
		s.Sources = append(s.Sources, source)
	}
	if asOf > 0 {
		s.AddAge(gateway.AgeRule{All: gateway.Cutoff{Setting: "as-of", At: time.Date(asOf, 12, 31, 0, 0, 0, 0, time.UTC)}})
	}
	client, err := gateway.NewClient(s.Settings)
	packagetest.Must(t, err)
	return &server{Client: client, settings: s}
}

func versionsXML(versions ...string) string {
	return "<metadata><versioning><release>" + versions[len(versions)-1] + "</release><versions><version>" +
		strings.Join(versions, "</version><version>") + "</version></versions></versioning></metadata>"
}

func TestNewestIsAFinalRelease(t *testing.T) {
	for listed, want := range map[string]string{
		"1.9 1.10 2.0-M1 2.0.0-rc-1 2.0.Beta2 2.1-SNAPSHOT": "1.10", "3.2 20040616": "3.2", "20230101 20240303": "20240303",
		"33.0-android 33.0-jre": "33.0-jre", "1.0-alpha": "1.0-alpha", "6.1.Final 5.9.Final": "6.1.Final",
	} {
		m := serve(t, 0, map[string]string{"g/a/maven-metadata.xml": versionsXML(strings.Fields(listed)...)})
		if got, err := m.newest(t.Context(), "g:a"); got != want {
			t.Errorf("of %s got %s, %v", listed, got, err)
		}
	}
}

func TestAgeRulesHoldForListsAndFiles(t *testing.T) {
	m := serve(t, 2020, map[string]string{
		"g/a/maven-metadata.xml": versionsXML("1", "2"), "g/a/1/a-1.pom": "published 2020", "g/a/2/a-2.pom": "published 2021",
		"g/b/maven-metadata.xml": versionsXML("1"), "g/b/1/b-1.pom": "",
	})
	listing, err := m.Listing(t.Context(), gateway.Request{Package: "g:a"})
	if body := string(listing.Body); err != nil || strings.Contains(body, ">2<") || !strings.Contains(body, "<release>1<") {
		t.Errorf("the list is %s, %v", body, err)
	}
	if _, err := m.Listing(t.Context(), gateway.Request{Package: "g:b"}); err == nil || !strings.Contains(err.Error(), "no dates") {
		t.Errorf("an undated list gives %v", err)
	}
	for path, want := range map[string]string{"g/a/1/a-1.pom": "<nil>", "g/a/2/a-2.pom": "too late", "g/b/1/b-1.pom": "no dates"} {
		r, _ := m.Parse(path)
		if _, err := m.Locate(t.Context(), r); !strings.Contains(fmt.Sprint(err), want) || err != nil && !gateway.IsFinal(err) {
			t.Errorf("%s gives %v, want %s", path, err, want)
		}
	}
}

func TestFilesAreCheckedAndTheResolverGetsNoJar(t *testing.T) {
	m := serve(t, 0, map[string]string{"g/a/1/a-1.pom": "<project/>", "g/a/1/a-1.jar": "code", "g/a/2/a-2.pom": "damage", "g/a/2/a-2.jar": "damage"})
	get := func(path string) error { return m.Serve(httptest.NewRecorder(), httptest.NewRequest("GET", path, nil)) }
	save := func(version string) error {
		return m.save(t.Context(), artifact{Name: "g:a", Version: version, Extension: "jar"}, t.TempDir()+"/a.jar")
	}
	packagetest.Must(t, errors.Join(get("/g/a/1/a-1.pom"), save("1")))
	if err := get("/g/a/1/a-1.jar"); !errors.Is(err, gateway.ErrNotFound) {
		t.Errorf("a jar gives %v", err)
	}
	for _, err := range []error{get("/g/a/2/a-2.pom"), save("2")} {
		if !strings.Contains(fmt.Sprint(err), "does not match") {
			t.Errorf("a damaged file gives %v", err)
		}
	}
	r, _ := m.Parse("g/a/1/a-1.jar.sha1")
	if file, err := m.Locate(t.Context(), r); err != nil || file.URL.Path != "/g/a/1/a-1.jar.sha1" || file.Digest != "" {
		t.Errorf("a checksum is at %+v, %v", file, err)
	}
}

func TestDependenciesCoverParentsAndBOMs(t *testing.T) {
	m := serve(t, 0, map[string]string{
		"g/a/maven-metadata.xml": versionsXML("1"),
		"g/a/1/a-1.pom": "<project><name>\xe9</name><groupId>g</groupId>" +
			"<parent><groupId>p</groupId><artifactId>top</artifactId><version>1</version></parent><dependencies>" +
			dependencyXML("${far}", "b", "", "") + dependencyXML("g", "tests", "1", "<scope>test</scope>") + "</dependencies></project>",
		"p/top/1/top-1.pom": "<project><groupId>p</groupId><properties><far>f</far></properties><dependencies>" +
			dependencyXML("${project.groupId}", "inherited", "1", "") + "</dependencies><dependencyManagement><dependencies>" +
			dependencyXML("p", "bom", "1", "<scope>import</scope>") + dependencyXML("p", "unused", "1", "") +
			"</dependencies></dependencyManagement></project>",
	})
	for _, version := range []string{"", "1"} {
		if got, err := m.Dependencies(t.Context(), "g:a", version); fmt.Sprint(got) != "[f:b g:inherited p:bom p:top]" {
			t.Errorf("version %q gives %v, %v", version, got, err)
		}
	}
}
