package sockdiag

import (
	"encoding/binary"
	"errors"
	"os"
	"slices"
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

// An End is one end of a connection. An IPv4 address has four bytes, and also finds an IPv6 socket that has it mapped.
type End struct {
	IP   []byte
	Port uint16
}

// A Diag asks the kernel about one socket at a time. Unlike reading /proc/net/tcp,
// that takes microseconds however many sockets the host has.
type Diag struct {
	mu sync.Mutex
	*os.File
}

// Open returns a Diag for this network namespace, in which something must listen at listening.
func Open(listening End) (*Diag, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil, err
	}
	// Connected to the kernel, the socket takes no message from a process.
	if err := unix.Connect(fd, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		unix.Close(fd)
		return nil, err
	}
	d := &Diag{File: os.NewFile(uintptr(fd), "sock_diag")}
	// A kernel without tcp_diag finds no socket at all, not even a listener.
	if _, err := d.find(listening, End{IP: listening.IP}); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// IsLasting tells a system on which Open will never work from a passing failure, such as a lack of descriptors.
func IsLasting(err error) bool {
	lasting := []unix.Errno{unix.ENOENT, unix.EPROTONOSUPPORT, unix.EAFNOSUPPORT, unix.EOPNOTSUPP, unix.EPERM, unix.EACCES}
	errno, _ := errors.AsType[unix.Errno](err)
	return slices.Contains(lasting, errno)
}

// PeerIs reports whether the other end of an accepted socket, fd, is still open and belongs to the user uid.
func (d *Diag) PeerIs(uid int, fd int) bool {
	own, _ := unix.Getsockname(fd)
	other, _ := unix.Getpeername(fd)
	peer, err := d.find(endOf(other), endOf(own))
	// A socket that its process has closed has no inode, and may read as root's.
	if other == nil || err != nil || peer.Inode == 0 || int(peer.UID) != uid {
		return false
	}
	// In place of a socket that is gone the kernel may find a listener on its port, or its successor.
	_, err = unix.Getpeername(fd)
	return err == nil && slices.Contains([]uint8{established, finWait1, finWait2}, peer.State)
}

func endOf(address unix.Sockaddr) End {
	switch a := address.(type) {
	case *unix.SockaddrInet4:
		return End{a.Addr[:], uint16(a.Port)}
	case *unix.SockaddrInet6:
		if isMapped := [12]byte(a.Addr[:]) == [12]byte{10: 0xff, 11: 0xff}; isMapped {
			return End{a.Addr[12:], uint16(a.Port)}
		}
		return End{a.Addr[:], uint16(a.Port)}
	}
	return End{}
}

// find returns the TCP socket with those two ends.
func (d *Diag) find(local, remote End) (found socket, err error) {
	const noCookie = ^uint32(0)
	q := query{Family: unix.AF_INET6, Protocol: unix.IPPROTO_TCP}
	q.Header = unix.NlMsghdr{Len: uint32(binary.Size(q)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	q.ID = socketID{Interface: loopbackIndex, Cookie: [2]uint32{noCookie, noCookie}}
	if len(local.IP) == 4 {
		q.Family = unix.AF_INET
	}
	binary.BigEndian.PutUint16(q.ID.LocalPort[:], local.Port)
	binary.BigEndian.PutUint16(q.ID.RemotePort[:], remote.Port)
	copy(q.ID.Local[:], local.IP)
	copy(q.ID.Remote[:], remote.IP)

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
