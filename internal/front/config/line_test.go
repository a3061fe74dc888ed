package config

import (
	"strings"
	"testing"
)

func TestTheLineOfAKeyIsFoundHoweverItIsWritten(t *testing.T) {
	const source = `memory = "1GiB"
top.dotted.key = 1

[caller.a]
# memory = 1
memory = "2GiB"
mount = [
  "one",
]
env = { A = "1", B = "2" }

[caller."b.c".env]
A = "1"

[caller]
inline = { memory = 1 }
dotted.memory = 1

[[list]]
key = 1
`
	for key, want := range map[string]int{
		"memory": 1, "top/dotted": 2, "caller/a": 4, "caller/a/memory": 6, "caller/a/mount": 7, "caller/a/env/B": 10,
		"caller/b.c": 12, "caller/b.c/env/A": 13, "caller/inline": 16, "caller/inline/memory": 16, "caller/dotted": 17,
		"list": 19, "caller/absent": 0,
	} {
		for _, source := range []string{source, strings.ReplaceAll(source, "\n", "\r\n")} {
			if got := lineOf(source, strings.Split(key, "/")...); got != want {
				t.Errorf("%s is at line %d, not %d", key, want, got)
			}
		}
	}
}
