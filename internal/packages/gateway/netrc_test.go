package gateway

import (
	"fmt"
	"testing"
)

func TestNetrcHasCommentsAndQuotes(t *testing.T) {
	got := parseNetrc("machine a.test\n  # the default login\n  login me password \"two \\\"words\"\n#machine b.test login old\nmachine c.test login D\\me password #1")
	if fmt.Sprint(got) != `map[a.test:map[login:me password:two "words] c.test:map[login:D\me password:#1]]` {
		t.Errorf("got %v", got)
	}
}
