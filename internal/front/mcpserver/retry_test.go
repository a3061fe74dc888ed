package mcpserver

import (
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/sandpit/sandpit"
)

func TestBothHalvesOfAReplySayWhenTheIndexIsAtFault(t *testing.T) {
	index := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer index.Close()
	for name, value := range map[string]string{
		"UV_DEFAULT_INDEX": "", "UV_INDEX": "", "UV_INDEX_URL": "", "UV_EXTRA_INDEX_URL": "", "UV_NO_CONFIG": "1",
		"PIP_INDEX_URL": index.URL, "PIP_EXTRA_INDEX_URL": "", "PIP_CONFIG_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
	c := connect(t, sandpit.Policy{})
	for tool, cases := range map[string][]args{"run_code": nil, "run_tests": {{}}} {
		reply := c.Call(t, tool, args{"language": "python", "code": "1", "dependencies": []string{"only-in-house"}, "cases": cases})
		var result struct{ Retry bool }
		if reply.Decode(t, &result); !result.Retry {
			t.Errorf("%s: %s", tool, reply.Text)
		}
		wantText(t, reply, "\nretry: ")
	}
}
