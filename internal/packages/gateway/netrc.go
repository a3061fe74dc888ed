package gateway

import (
	"cmp"
	"os"
	"runtime"
	"slices"
	"strings"
	"unicode"
)

// addNetrc adds the .netrc logins of the configured hosts, and of no others.
func (s *Settings) addNetrc() error {
	var h Host
	content, err := h.Text(ExpandHome(cmp.Or(os.Getenv("NETRC"), InHome(".netrc"))))
	if content == "" && runtime.GOOS == "windows" {
		content, err = h.Text(InHome("_netrc"))
	}
	logins := parseNetrc(content)
	s.Credentials = slices.Clip(s.Credentials)
	for _, i := range s.Known {
		if login := logins[i.Hostname()]; login != nil {
			header := Basic(cmp.Or(login["login"], login["user"]), login["password"])
			s.Credentials = append(s.Credentials, Credential{Host: i.Host, Header: header})
		}
	}
	return err
}

// parseNetrc maps each machine to its fields. A # begins a comment only where a keyword is due.
func parseNetrc(rest string) map[string]map[string]string {
	logins, login := map[string]map[string]string{}, map[string]string{}
	for rest != "" {
		var keyword, value string
		switch keyword, rest = netrcWord(rest); {
		case strings.HasPrefix(keyword, "#"):
			_, rest, _ = strings.Cut(rest, "\n")
		case keyword == "default":
			login = map[string]string{}
		case keyword == "machine":
			value, rest = netrcWord(rest)
			login = map[string]string{}
			logins[value] = login
		case keyword == "login", keyword == "user", keyword == "password", keyword == "account":
			login[keyword], rest = netrcWord(rest)
		}
	}
	return logins
}

// netrcWord takes the next word, which may be in double quotes and have backslash escapes.
func netrcWord(text string) (word, rest string) {
	text, quoted := strings.CutPrefix(strings.TrimLeftFunc(text, unicode.IsSpace), `"`)
	escaped := false
	for i, r := range text {
		switch {
		case escaped:
			word, escaped = word+string(r), false
		// Go takes a backslash literally, so the one in DOMAIN\user stays.
		case r == '\\' && (quoted || strings.IndexAny(text[i+1:], `\" `) == 0):
			escaped = true
		case quoted && r == '"':
			return word, text[i+1:]
		case !quoted && unicode.IsSpace(r):
			return word, text[i:]
		default:
			word += string(r)
		}
	}
	return word, ""
}
