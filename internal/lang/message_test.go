package lang

import (
	"bufio"
	"bytes"
	"errors"
	"maps"
	"strings"
	"testing"
)

func TestAMessageThatIsTooLargeIsSkipped(t *testing.T) {
	var channel bytes.Buffer
	_ = Message{KindResult, map[string]string{"json": strings.Repeat("1\n", 5000)}}.Send(&channel)
	_ = Message{KindDone, map[string]string{"code": "3"}}.Send(&channel)
	in := bufio.NewReader(&channel)
	if m, err := Receive(in, 9999); !errors.Is(err, ErrTooLarge) || m.Kind != KindResult {
		t.Errorf("got %q, error %v", m.Kind, err)
	}
	if m, err := Receive(in, 9999); err != nil || m.Fields["code"] != "3" {
		t.Errorf("got %v, error %v", m, err)
	}
}

func FuzzReceive(f *testing.F) {
	for _, seed := range []string{"done code:1\n0", "log text:-1\n", "a b:99999999999999999999\n", "a b:9223372036854775807 c:1\nx", "\n", "x a:1 a:1\n12"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := Receive(bufio.NewReader(bytes.NewReader(data)), 64)
		if err != nil {
			return
		}
		var sent bytes.Buffer
		_ = m.Send(&sent)
		again, err := Receive(bufio.NewReader(&sent), 64)
		maps.DeleteFunc(m.Fields, func(_, value string) bool { return value == "" })
		if err != nil || again.Kind != m.Kind || !maps.Equal(again.Fields, m.Fields) {
			t.Errorf("%v came back as %v, error %v", m, again, err)
		}
	})
}
