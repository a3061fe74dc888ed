package python_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/testing/sandpittest"
)

func TestTheSpeakExampleMakesSound(t *testing.T) {
	if _, err := exec.LookPath("espeak-ng"); err != nil {
		sandpittest.Missing(t, "espeak-ng")
	}
	code, err := os.ReadFile("../../../examples/speak/speak.py")
	if err != nil {
		t.Fatal(err)
	}
	request := example{code: string(code), params: `{"text":"Good morning"}`}.request()
	got, err := sandpittest.Runner(t, sandpit.Policy{}).Run(t.Context(), request)
	var spoken struct{ Seconds float64 }
	if err != nil || json.Unmarshal(got.Result, &spoken) != nil || spoken.Seconds < 0.3 {
		t.Fatalf("%v: %+v", err, got)
	}
	if len(got.Files) != 1 || !strings.HasPrefix(got.Files[0].MIMEType, "audio/") {
		t.Errorf("files = %+v, want one sound", got.Files)
	}
}
