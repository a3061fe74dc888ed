package safety

import (
	"crypto/rand"
	"net"
	"strconv"
	"testing"

	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/sandbox"
)

func listen(t *testing.T, network, address string) net.Addr {
	t.Helper()
	listener, err := net.Listen(network, address)
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener.Addr()
}

const (
	connectTCP      = `socket.create_connection(("127.0.0.1", int(args[0])))`
	connectUnix     = `socket.socket(socket.AF_UNIX).connect(args[0])`
	connectAbstract = `socket.socket(socket.AF_UNIX).connect("\0" + args[0])`
	sendFromPair    = `socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)[0].sendto(b"x", args[0])`
)

func TestNetworkIsOffUnlessItIsTheHosts(t *testing.T) {
	port := strconv.Itoa(listen(t, "tcp", "127.0.0.1:0").(*net.TCPAddr).Port)
	denied(t, confined(t, sandbox.Spec{}), connectTCP, port)
	succeeds(t, confined(t, sandbox.Spec{HostNetwork: true}), connectTCP, port)
}

func TestHostsUnixSocketsAreOutOfReach(t *testing.T) {
	for _, hostNetwork := range []bool{false, true} {
		deniesUnixSockets(t, confined(t, sandbox.Spec{HostNetwork: hostNetwork}),
			!hostNetwork || tier(t) == "landlock" || tier(t) == "namespaces" && confine.LandlockABI() >= confine.ABIScopes)
	}
}

// Abstract sockets belong to the network namespace, so with the host's network only Landlock can keep them apart.
func deniesUnixSockets(t *testing.T, box *sandbox.Box, abstractToo bool) {
	t.Helper()
	dir, name := folder(t), rand.Text()
	listen(t, "unix", dir+"/s")
	listen(t, "unix", "@"+name)
	datagrams, err := net.ListenPacket("unixgram", dir+"/d")
	must(t, err)
	defer datagrams.Close()
	succeeds(t, control(t), `for path in args: os.chmod(path, 0o777)`, dir+"/s", dir+"/d")
	denied(t, box, connectUnix, dir+"/s")
	denied(t, box, sendFromPair, dir+"/d")
	if abstractToo {
		denied(t, box, connectAbstract, name)
	}
}
