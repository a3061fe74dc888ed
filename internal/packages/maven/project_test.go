package maven

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sandpit/sandpit/internal/packages/packagetest"
)

func dependencyXML(group, id, version, rest string) string {
	return fmt.Sprintf("<dependency><groupId>%s</groupId><artifactId> %s </artifactId><version>%s</version>%s</dependency>",
		group, id, version, rest)
}

func TestProjectGivesWhatItNamesAndSaysWhatIsLeftOut(t *testing.T) {
	p, err := readProject(pomFile, `<?xml version="1.0" encoding="ISO-8859-1"?><project xmlns="urn:pom"><name>&oslash;</name>
		<parent><groupId>g</groupId><artifactId>parent</artifactId><version>1</version><relativePath>/etc</relativePath></parent>
		<properties><v>${w}</v><w>1</w></properties>
		<repositories><repository><id>far</id><url>https://far.test</url></repository></repositories>
		<build><extensions><extension><groupId>g</groupId><artifactId>extension</artifactId></extension></extensions></build>
		<dependencyManagement><dependencies>`+dependencyXML("g", "bom", "3", "<scope>import</scope>")+
		dependencyXML("g", "managed", "4", "")+`</dependencies></dependencyManagement>
		<dependencies>`+dependencyXML("${project.groupId}", "a", "${v}", "")+dependencyXML("g", "b", "${parents}", "")+
		dependencyXML("g", "local", "1", "<scope>system</scope><systemPath>/x.jar</systemPath>")+
		dependencyXML("g", "fresh", "1-SNAPSHOT", "")+`</dependencies>
		<profiles><profile><activation><activeByDefault>true</activeByDefault></activation><properties><w>2</w></properties></profile>
		<profile><id>rare</id><dependencies>`+dependencyXML("g", "c", "1", "")+`</dependencies></profile></profiles></project>`)
	packagetest.Must(t, err)
	if got, want := fmt.Sprint(p.specs), "[g:parent@1 g:bom@3 g:a@2 g:b]"; got != want {
		t.Errorf("specs are %s, want %s", got, want)
	}
	written := string(p.encode())
	for _, word := range []string{"rare", "far", "g:extension", "g:local", "g:fresh"} {
		if !strings.Contains(p.warnings[0], word) || strings.Contains(written, strings.TrimPrefix(word, "g:")) {
			t.Errorf("%s: the warning is %q, and Maven gets %s", word, p.warnings, written)
		}
	}
	if strings.Contains(written, "/etc") || strings.Count(written, "<w>") != 1 || !strings.Contains(written, "<w>2</w>") {
		t.Errorf("Maven gets %s", written)
	}
}

func TestBrokenProjectNamesItsLine(t *testing.T) {
	within := func(d string) string {
		return "<project><properties><a>${a}${a}</a></properties>\n<dependencies>\n" + d + "</dependencies></project>"
	}
	for content, want := range map[string]string{
		"<project>\n<dependencies>\n</project>": "app/pom.xml, line 3: element <dependencies> closed by </project>",
		"":                                      "line 1: it holds no XML element",
		"\n<html/>":                             "line 2: expected element type <project>",
		within(dependencyXML("g", "a", "", "")): "line 3: g:a has no version",
		within(dependencyXML("${g}", "a", "1", "")):  `line 3: "${g}:a:1" is not`,
		within(dependencyXML("${a}", "a", "1", "")):  "line 3",
		within(dependencyXML("g", "a", "../up", "")): "line 3",
	} {
		if _, err := readProject("app/pom.xml", content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", content, err, want)
		}
	}
}
