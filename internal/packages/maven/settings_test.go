package maven

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandpit/sandpit/internal/packages/filecache"
	"github.com/sandpit/sandpit/internal/packages/gateway"
	"github.com/sandpit/sandpit/internal/packages/packagetest"
)

// readWith reads a user's and a global settings.xml, given without their outer element.
func readWith(t *testing.T, user, global string, variables ...string) (settings, error) {
	home := packagetest.Home(t, ".m2/settings.xml", "\ufeff<settings>\r\n"+user+"</settings>", "other.xml", "<settings/>",
		"maven/bin/m2.conf", "", "maven/conf/settings.xml", "<settings>"+global+"</settings>")
	t.Setenv("PATH", "")
	t.Setenv("MAVEN_HOME", filepath.Join(home, "maven"))
	for i := 0; i < len(variables); i += 2 {
		t.Setenv(variables[i], strings.ReplaceAll(variables[i+1], "~", home))
	}
	return readSettings(&gateway.Host{Inputs: &filecache.Inputs{}})
}

func mirrorXML(id, of string) string {
	return "<mirrors><mirror><id>" + id + "</id><url>https://" + id + ".test/m</url><mirrorOf>" + of + "</mirrorOf></mirror></mirrors>"
}

func profileXML(activation string) string {
	return "<profiles><profile><id>p</id><activation>" + activation + "</activation><repositories>" +
		"<repository><id>own</id><url>https://own.test/r</url></repository></repositories></profile></profiles>"
}

func TestRepositoriesAreThoseThatMavenWouldAsk(t *testing.T) {
	const active = "<activeProfiles><activeProfile>p</activeProfile></activeProfiles>"
	for _, c := range []struct{ user, global, arguments, want string }{
		{want: centralAddress},
		{global: mirrorXML("all", "*"), want: "https://all.test/m"},
		{user: mirrorXML("mine", "external:*"), global: mirrorXML("all", "*"), want: "https://mine.test/m"},
		{user: mirrorXML("all", "*"), global: mirrorXML("exact", "central"), want: "https://exact.test/m"},
		{user: mirrorXML("mine", "*"), arguments: "-B -s ~/other.xml", want: centralAddress},
		{user: profileXML(""), want: centralAddress},
		{user: profileXML(""), arguments: "-Pp", want: "https://own.test/r " + centralAddress},
		{user: profileXML("") + active + mirrorXML("all", "*,!own"), want: "https://own.test/r https://all.test/m"},
		{user: profileXML("<activeByDefault>true</activeByDefault>") + mirrorXML("all", "*"), want: "https://all.test/m"},
	} {
		s, err := readWith(t, c.user, c.global, "MAVEN_ARGS", c.arguments)
		packagetest.Must(t, err)
		packagetest.CheckSettings(t, s.Settings, c.want, nil)
	}
}

func TestLoginsProxiesAndOfflineAreTaken(t *testing.T) {
	s, err := readWith(t, mirrorXML("corp", "*")+`<offline>true</offline>
		<servers><server><id>corp</id><username>me</username><password>${env.WORD}</password></server>
		<server><id>unused</id><username>me</username><password>{sealed=}</password></server></servers>
		<proxies><proxy><active>false</active><host>off.test</host></proxy>
		<proxy><host>proxy.test</host><port>3128</port><nonProxyHosts>*.near.test|x.test</nonProxyHosts></proxy></proxies>`,
		"<offline>false</offline>", "WORD", "secret")
	packagetest.Must(t, err)
	packagetest.CheckSettings(t, s.Settings, "https://corp.test/m", map[string]string{
		"https://corp.test/m/a.jar": gateway.Basic("me", "secret"), centralAddress: "",
	})
	packagetest.CheckProxies(t, s.Connection, map[string]string{
		"https://corp.test/": "http://proxy.test:3128", "https://a.near.test/": "<nil>",
	})
	if s.Offline == "" {
		t.Error("the global file undid the user's offline")
	}
}

func TestSettingsThatCannotBeHonouredAreErrors(t *testing.T) {
	server := func(content string) string {
		return mirrorXML("corp", "*") + "<servers><server><id>corp</id>" + content + "</server></servers>"
	}
	for user, want := range map[string]string{
		"\n<password>&secret;</password>":                                    "settings.xml is not valid at line 3",
		server("<username>me</username><password>{secret=}</password>"):      "is encrypted",
		server("<username>me</username><password>${env.UNSET_X}</password>"): "has no value here",
		profileXML("<jdk>17</jdk>"):                                          "under a condition",
		mirrorXML("${env.UNSET_X}", "*"):                                     "has no value here",

		strings.Replace(mirrorXML("no", "*"), "<id>", "<blocked>true</blocked><id>", 1): "blocked",

		server("<configuration><httpHeaders><property><name>Job-Token</name><value>secret</value></property>" +
			"</httpHeaders></configuration>"): "the header Job-Token",
	} {
		if _, err := readWith(t, user, ""); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gives %v, want %q", user, err, want)
		}
	}
}
