package guest

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestTheGuestImportsNothingThatDelaysItsInit(t *testing.T) {
	output, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, late := range []string{"crypto", "net", "path/filepath", "runtime/debug"} {
		if slices.Contains(strings.Fields(string(output)), late) {
			t.Errorf("it imports %s", late)
		}
	}
}
