package safety

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/testing/livetest"
	"github.com/sandpit/sandpit/internal/testing/sandboxtest"
)

func TestANetworkNamespaceServesAgainOnlyAfterARunThatIsKnownToHaveMadeNoSocket(t *testing.T) {
	if !traits(t).ForkServers {
		t.Skip("only a fork server's guests serve again")
	}
	server := sandboxtest.Start(t, sandboxtest.Backend(t), sandbox.Spec{ForkServer: true})
	for _, c := range []struct {
		code          string
		brief, reused bool
	}{
		{"pass", true, true},
		{"pass", false, false},
		{"socket.socket().close()", true, false},
		{"socket.socket(socket.AF_UNIX).close()", true, false},
		{"socket.socketpair()", true, false},
		{"subprocess.run(['bash', '-c', ': </dev/udp/127.0.0.1/9'], check=True)", true, false},
	} {
		// A guest that waits too long is ended, so a slow machine may need several tries for one to serve twice.
		reused := false
		for tries := 0; !reused && (tries == 0 || c.reused && tries < 50); tries++ {
			spec := sandbox.Spec{Within: server, Brief: c.brief}
			reused = os.SameFile(networkOf(t, spec, c.code), networkOf(t, spec, "pass"))
		}
		if reused != c.reused {
			t.Errorf("%+v: reused is %t", c, reused)
		}
	}
}

// networkOf runs code in a new sandbox. Its network namespace stays open, so that no later one gets its number.
func networkOf(t *testing.T, spec sandbox.Spec, code string) os.FileInfo {
	box := sandboxtest.Start(t, sandboxtest.Backend(t), spec)
	defer box.Close()
	succeeds(t, box, code)
	_, err := box.Start(sandbox.Command{Args: []string{"sleep", "600"}})
	must(t, err)
	var pids []int
	isSleep := func(pid int) bool { return livetest.Name(pid) == "sleep" && livetest.Running(pid) }
	var network *os.File
	eventually(t, "the program runs", func() bool {
		if pids = slices.DeleteFunc(livetest.Descendants(os.Getpid()), func(pid int) bool { return !isSleep(pid) }); len(pids) != 1 {
			return false
		}
		network, err = os.Open(fmt.Sprintf("/proc/%d/ns/net", pids[0]))
		return err == nil
	})
	t.Cleanup(func() { network.Close() })
	info, err := network.Stat()
	must(t, err)
	return info
}
