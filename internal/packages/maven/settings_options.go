package maven

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"

	"github.com/sandpit/sandpit/internal/packages/gateway"
)

// options are those of MAVEN_OPTS and MAVEN_ARGS that bear on where packages come from.
type options struct {
	userFile, globalFile string
	offline              bool
	profiles             []string
	properties           map[string]string
}

var settingInScript = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^[^#\n]*(settings|user\.home|maven\.conf|proxyHost|--offline|MAVEN_ARGS.*["'= ]-(o\b|s|gs|P))`)
})

func readOptions(h *gateway.Host) (o options, err error) {
	for _, script := range []string{"/usr/local/etc/mavenrc", "/etc/mavenrc", gateway.InHome(".mavenrc")} {
		if content, err := h.Text(script); err != nil {
			return o, err
		} else if settingInScript().MatchString(content) {
			return o, fmt.Errorf("%s changes Maven's settings, and Sandpit runs no script; "+
				"set MAVEN_ARGS or MAVEN_OPTS in the environment instead", script)
		}
	}
	o.properties = map[string]string{}
	words := strings.Fields(os.Getenv("MAVEN_OPTS") + " " + os.Getenv("MAVEN_ARGS"))
	for i := 0; i < len(words); i++ {
		// argument reads "-s FILE", "-sFILE", "--settings FILE" and "--settings=FILE".
		argument := func(short, long string) (string, bool) {
			if word := words[i]; (word == short || word == long) && i+1 < len(words) {
				i++
				return words[i], true
			} else if rest, ok := strings.CutPrefix(word, long+"="); ok {
				return rest, true
			}
			rest, ok := strings.CutPrefix(words[i], short)
			return strings.TrimPrefix(rest, "="), ok && words[i] != "-server"
		}
		if words[i] == "-o" || words[i] == "--offline" {
			o.offline = true
		} else if file, ok := argument("-s", "--settings"); ok {
			o.userFile = file
		} else if file, ok := argument("-gs", "--global-settings"); ok {
			o.globalFile = file
		} else if ids, ok := argument("-P", "--activate-profiles"); ok {
			o.profiles = append(o.profiles, strings.Split(ids, ",")...)
		} else if property, ok := argument("-D", "--define"); ok {
			name, content, _ := strings.Cut(property, "=")
			o.properties[name] = content
		}
	}
	if conf := o.properties["maven.conf"]; conf != "" && o.globalFile == "" {
		o.globalFile = gateway.Under(conf, "settings.xml")
	}
	return o, nil
}
