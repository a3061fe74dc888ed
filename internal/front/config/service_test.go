package config

import (
	"strings"
	"testing"
)

func TestAFaultyServiceNamesItsLineAndNoSecret(t *testing.T) {
	t.Setenv("KEY", "hunter")
	t.Setenv("EMPTY", "")
	t.Setenv("BROKEN", "hunter\nX: y")
	const start = "\n[service.a-b]\nurl = 'https://a.test/?k=hunter'\n"
	for source, want := range map[string]string{
		start + "headers = { A = '${KEY}' }":                       "",
		start + "headers = { A = 'hunter ${UNSET_KEY}' }":          "line 4: service.a-b.headers.A: the variable UNSET_KEY is not set",
		start + "[service.a-b.headers]\nA = '1'\nB = '${EMPTY}'":   "line 6: service.a-b.headers.B: the variable EMPTY is empty",
		start + "headers.A = '${BROKEN}'":                          "line 4: service.a-b.headers.A: its value has a line break",
		start + "headers.A = '${hunter'":                           "line 4: service.a-b.headers.A: expected a variable's name",
		start + "headers.A = hunter":                               "line 4: this is not valid TOML",
		start + "headers = { 'A: hunter' = '' }":                   "line 4: service.a-b.headers: a header's name",
		start + "headers = ['A: hunter']":                          "line 4: service.a-b.headers: expected a table",
		start + "headers = { a = '1', A = '2' }":                   "line 4: service.a-b.headers.a: this header is given twice",
		start + "headers.Host = 'b.test'":                          "line 4: service.a-b.headers.Host: this header cannot be set",
		start + "header.A = 'hunter'":                              "line 4: service.a-b.header: unknown key",
		start + "[service.A_B]\nurl = 'http://b.test'":             "line 2: service.a-b: A_B also sets A_B_URL",
		"[service.a]\nurl = 'https://user:hunter@a.test'":          "line 2: service.a.url: it has a user or a password",
		"[service.a]\nurl = 'a.test/?k=hunter'":                    "line 2: service.a.url: expected an http or https URL",
		"[service.a]\nheaders.A = 'hunter'":                        "line 1: service.a: expected a table with a url",
		"[service.'a b']\nurl = 'https://a.test'":                  "line 1: service.\"a b\": a name has",
		"memory = '1g'\nservice = 'https://a.test/?secret=hunter'": "line 2: service: expected a table for each",
	} {
		newUser(t)
		write(t, defaultFile(), source)
		got := ""
		if _, err := new(Flags).Load(); err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) || (got == "") != (want == "") || strings.Contains(got, "hunter") {
			t.Errorf("%s\ngave %q, want %q", source, got, want)
		}
	}
}
