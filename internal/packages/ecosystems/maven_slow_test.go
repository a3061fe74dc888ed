//go:build slow

package ecosystems_test

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

func TestMvnTestsAProjectWithNoNetwork(t *testing.T) {
	need(t, "mvn")
	x, runner := newIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	result := x.run(runner, "bash", "mvn test",
		file("pom.xml", `<project><modelVersion>4.0.0</modelVersion>`+coordinates("app", "1-SNAPSHOT")+`
			<properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
			<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version>
			<scope>test</scope></dependency></dependencies>
			<repositories><repository><id>own</id><url>https://repository.invalid</url></repository></repositories></project>`),
		file(".mvn/jvm.config", "-XX:TieredStopAtLevel=1"), // Optimizing Maven takes as long as running it.
		file("src/main/java/Twice.java", "public class Twice { static int of(int n) { return 2 * n; } }"),
		file("src/test/java/TwiceTest.java",
			"public class TwiceTest { @org.junit.Test public void doubles() { org.junit.Assert.assertEquals(42, Twice.of(21)); } }"))
	if result.Status != sandpit.StatusOK || !strings.Contains(result.Stdout, "Tests run: 1, Failures: 0") ||
		strings.Contains(result.Stdout, "Download") || !slices.Contains(result.Installed, "junit:junit@4.13.2") {
		t.Fatal(encode(result))
	}
	noted(t, result, "a POM names a repository that is out of reach")
}

func TestSessionsKeepTheirJarsAndCasesHaveThem(t *testing.T) {
	x, runner := startRepository(t), sandpittest.Runner(t, sandpit.Policy{})
	x.artifact("Deep", "1", "")
	x.artifact("Deep", "2", "")
	x.artifact("First", "1", dependsOn("Deep", "1"))
	x.artifact("Earlier", "1", dependsOn("Deep", "2"))
	first := x.run(runner, "java", javaPrinting("Deep"), with("§:First:1"), in("new"))
	prints(t, first, "1/1")
	same := in(first.Session)
	prints(t, x.run(runner, "java", javaPrinting("First"), same), "1/1")
	prints(t, x.run(runner, "java", javaPrinting("Earlier", "Deep"), with("§:Earlier:1"), same), "1/1 1/1")
	fails(t, x.run(runner, "java", javaPrinting("Deep"), with("§:Deep:2"), same), sandpit.StatusInstallError, "start a new session")

	offline := sandpittest.Runner(t, sandpit.Policy{NoInstall: true})
	asked := x.count("")
	tested, err := offline.RunTests(t.Context(), sandpit.TestRequest{
		Request: sandpit.Request{Language: "java", Code: javaPrinting("First", "Deep"), Dependencies: []string{x.name("§:First:1")}},
		Cases:   []sandpit.Case{{ExpectedStdout: new("1/1 1/1\n")}},
	})
	if err != nil || tested.Passed != 1 || x.count("") != asked {
		t.Errorf("got %s, %v", encode(tested), err)
	}
	limited := sandpittest.Runner(t, sandpit.Policy{AllowPackages: []string{x.name("maven:§:First")}})
	fails(t, x.run(limited, "java", javaPrinting("Deep"), file("pom.xml", "<project>"+dependsOn("Earlier", "1")+"</project>")),
		sandpit.StatusRefused, "§:Earlier is not among")
}

func TestMavenIsFetchedWhereTheHostHasNone(t *testing.T) {
	need(t, "javac")
	// A Maven with no jars comes first.
	home := t.TempDir()
	must(t, os.Mkdir(filepath.Join(home, "bin"), 0o755))
	for _, name := range []string{"mvn", "m2.conf"} {
		must(t, os.WriteFile(filepath.Join(home, "bin", name), nil, 0o755))
	}
	t.Setenv("PATH", filepath.Join(home, "bin")+":"+os.Getenv("PATH"))
	x, runner := newIndex(t), sandpittest.Runner(t, sandpit.Policy{})
	// The project's unique name keeps the answer out of the cache.
	result := x.run(runner, "java", "class Main { public static void main(String[] a) { System.out.println(org.hamcrest.Matcher.class); } }",
		with("junit:junit:4.13.2"), file("pom.xml", "<project>"+coordinates("app", "1")+
			"<dependencyManagement>"+dependsOn("unused", "1")+"</dependencyManagement></project>"))
	prints(t, result, "interface org.hamcrest.Matcher")
}

func TestBashGetsAClassPathAsOfADate(t *testing.T) {
	x := startRepository(t)
	x.artifact("A", "1", "")
	x.artifact("A", "2", "")
	x.put("/maven/§/A/maven-metadata.xml",
		[]byte("<metadata><versioning><versions><version>1</version><version>2</version></versions></versioning></metadata>"))
	runner := sandpittest.Runner(t, sandpit.Policy{PackagesAsOf: time.Now().AddDate(0, 0, -5)})
	const script = `echo "${CLASSPATH%%:*} ${CLASSPATH##*/}"; test -r "${CLASSPATH#*:}"`
	fails(t, x.run(runner, "bash", script, with("maven:§:A")), sandpit.StatusInstallError, "gives no dates")
	x.answer(func(w http.ResponseWriter, r *http.Request) bool {
		date := time.Now()
		if strings.Contains(r.URL.Path, "/1/") {
			date = date.AddDate(0, 0, -10)
		}
		w.Header().Set("Last-Modified", date.UTC().Format(http.TimeFormat))
		return false
	})
	prints(t, x.run(runner, "bash", script, with("maven:§:A")), ". A-1.jar")
	fails(t, x.run(runner, "bash", script, with("maven:§:A:2")), sandpit.StatusInstallError, "§:A:2 was published too late")
}
