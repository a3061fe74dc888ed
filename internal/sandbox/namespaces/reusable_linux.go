package namespaces

import (
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandpit/sandpit/internal/confine"
	"github.com/sandpit/sandpit/internal/sandbox"
	"github.com/sandpit/sandpit/internal/wire"
)

const (
	// controlTimeout is how long a fork server's guest may take to start or end another.
	controlTimeout = 5 * time.Second
	// tidyTimeout is how long a guest may take to end its sandbox before it is killed, which ends that too.
	tidyTimeout = time.Second
	// spareTime is how long a guest waits for another sandbox.
	spareTime = time.Second
)

// A reusableGuest serves one sandbox after another. guest/reusable_linux.go and guest/forkserver_linux.go draw the exchanges.
type reusableGuest struct {
	// control leads to the fork server's guest, and requests to this one.
	control, requests *os.File
	expiry            *time.Timer
}

// guests are the reusable guests of one fork server.
type guests struct {
	// socket is the host's end of Plan.GuestRequestSocket.
	socket *os.File

	mu     sync.Mutex
	spare  []*reusableGuest
	closed bool
}

// ask has a guest begin a sandbox, whose stream is the first of the files.
func (all *guests) ask(files []*os.File) (*reusableGuest, error) {
	for {
		g, isSpare := all.takeSpare()
		if !isSpare {
			var err error
			if g, err = all.start(); err != nil {
				return nil, err
			}
		}
		err := send(g.requests, []byte{0}, files...)
		if err == nil {
			return g, nil
		}
		if g.end(); !isSpare {
			return nil, err
		}
	}
}

// takeSpare takes the latest, so that any which are not needed expire.
func (all *guests) takeSpare() (*reusableGuest, bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if len(all.spare) == 0 {
		return nil, false
	}
	g := all.spare[len(all.spare)-1]
	all.spare = all.spare[:len(all.spare)-1]
	g.expiry.Stop()
	return g, true
}

func (all *guests) start() (*reusableGuest, error) {
	control, theirControl, controlErr := sandbox.SocketPair(unix.SOCK_STREAM)
	requests, theirRequests, requestsErr := sandbox.SocketPair(unix.SOCK_SEQPACKET)
	err := errors.Join(controlErr, requestsErr)
	if err == nil {
		// Its launcher makes the network namespaces.
		namespaces := confine.Namespaces{User: confine.User{UID: confine.InsideID, GID: confine.InsideID}, HostNetwork: true}
		err = send(all.socket, wire.Encode(namespaces), theirControl, theirRequests)
	}
	theirControl.Close()
	theirRequests.Close()
	if err == nil {
		err = awaitByte(control, controlTimeout)
	}
	if err != nil {
		control.Close()
		requests.Close()
		return nil, err
	}
	return &reusableGuest{control: control, requests: requests}, nil
}

// release waits until nothing is left of a guest's sandbox, whose stream is closed.
func (all *guests) release(g *reusableGuest) {
	if awaitByte(g.requests, tidyTimeout) != nil || !all.keep(g) {
		g.end()
	}
}

func (all *guests) keep(g *reusableGuest) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.closed {
		return false
	}
	all.spare = append(all.spare, g)
	g.expiry = time.AfterFunc(spareTime, func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		if i := slices.Index(all.spare, g); i >= 0 {
			all.spare = slices.Delete(all.spare, i, i+1)
			g.hangUp()
		}
	})
	return true
}

// close comes once the fork server has ended, and so every guest.
func (all *guests) close() error {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, g := range all.spare {
		g.expiry.Stop()
		g.hangUp()
	}
	all.spare, all.closed = nil, true
	return all.socket.Close()
}

// end kills it, and waits until it and its sandbox are gone.
func (g *reusableGuest) end() {
	_ = g.control.SetDeadline(time.Now().Add(controlTimeout))
	_, _ = g.control.Write([]byte{0})
	_, _ = io.Copy(io.Discard, g.control)
	g.hangUp()
}

// hangUp ends one that has no sandbox.
func (g *reusableGuest) hangUp() {
	g.control.Close()
	g.requests.Close()
}

func awaitByte(socket *os.File, timeout time.Duration) error {
	_ = socket.SetReadDeadline(time.Now().Add(timeout)) // A closed socket fails the read too.
	_, err := socket.Read(make([]byte, 1))
	return err
}

func send(socket *os.File, packet []byte, files ...*os.File) error {
	fds := make([]int, len(files))
	for i, file := range files {
		fds[i] = int(file.Fd())
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	controlErr := raw.Control(func(fd uintptr) {
		err = unix.Sendmsg(int(fd), packet, unix.UnixRights(fds...), nil, unix.MSG_NOSIGNAL)
	})
	return errors.Join(controlErr, err)
}
