package sockowner

import (
	"encoding/binary"
	"net/netip"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// The states of a TCP socket that is open, or has only finished sending.
const (
	established = 1
	finWait1    = 4
	finWait2    = 5
)

// loopbackIndex is the same in every network namespace. With it, a socket bound to that device is found too.
const loopbackIndex = 1

// These are inet_diag_sockid, inet_diag_req_v2 and inet_diag_msg of sock_diag(7).
type (
	socketID struct {
		LocalPort, RemotePort [2]byte
		Local, Remote         [16]byte
		Interface             uint32
		Cookie                [2]uint32
	}
	query struct {
		Header                          unix.NlMsghdr
		Family, Protocol, Extensions, _ uint8
		States                          uint32
		ID                              socketID
	}
	socket struct {
		Family, State, Timer, Retransmits   uint8
		ID                                  socketID
		Expires, Unread, Unsent, UID, Inode uint32
	}
)

// diag asks the kernel about one socket at a time. Unlike reading /proc/net/tcp,
// that takes microseconds however many sockets the host has.
type diag struct {
	mu sync.Mutex
	*os.File
}

func openDiag() (*diag, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil, err
	}
	// Connected to the kernel, the socket takes no message from a process.
	if err := unix.Connect(fd, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		unix.Close(fd)
		return nil, err
	}
	return &diag{File: os.NewFile(uintptr(fd), "sock_diag")}, nil
}

// find returns the TCP socket with those two ends. IPv4 addresses also find an IPv6 socket that has them mapped.
func (d *diag) find(local, remote netip.AddrPort) (found socket, err error) {
	const noCookie = ^uint32(0)
	q := query{Family: unix.AF_INET6, Protocol: unix.IPPROTO_TCP}
	q.Header = unix.NlMsghdr{Len: uint32(binary.Size(q)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	q.ID = socketID{Interface: loopbackIndex, Cookie: [2]uint32{noCookie, noCookie}}
	if local.Addr().Unmap().Is4() {
		q.Family = unix.AF_INET
	}
	binary.BigEndian.PutUint16(q.ID.LocalPort[:], local.Port())
	binary.BigEndian.PutUint16(q.ID.RemotePort[:], remote.Port())
	copy(q.ID.Local[:], local.Addr().Unmap().AsSlice())
	copy(q.ID.Remote[:], remote.Addr().Unmap().AsSlice())

	d.mu.Lock()
	defer d.mu.Unlock()
	if err := binary.Write(d, binary.NativeEndian, &q); err != nil {
		return found, err
	}
	reply := make([]byte, 1024)
	if _, err := d.Read(reply); err != nil {
		return found, err
	}
	var header unix.NlMsghdr
	if _, err := binary.Decode(reply, binary.NativeEndian, &header); err != nil {
		return found, err
	}
	body := reply[unix.SizeofNlMsghdr:]
	if header.Type == unix.NLMSG_ERROR {
		return found, unix.Errno(-int32(binary.NativeEndian.Uint32(body)))
	}
	_, err = binary.Decode(body, binary.NativeEndian, &found)
	return found, err
}
