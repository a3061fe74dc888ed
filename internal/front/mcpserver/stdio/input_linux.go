package stdio

import (
	"cmp"
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// polled makes a pipe or a socket wait in Go's poller. A goroutine that blocks in read keeps its
// thread and its share of the processors, so each call would first have to wake another thread.
func polled(in io.Reader) io.Reader {
	file, ok := in.(*os.File)
	if !ok {
		return in
	}
	if info, err := file.Stat(); err != nil || info.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0 {
		return in
	}
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return in
	}
	// os.NewFile gives the poller only what does not block. The flag cannot stay, since
	// it is shared with the parent process, and with stdout where both are one socket.
	if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0); err == nil && flags&unix.O_NONBLOCK == 0 {
		_ = unix.SetNonblock(fd, true)
		defer func() { _ = unix.SetNonblock(fd, false) }()
	}
	duplicate := os.NewFile(uintptr(fd), file.Name())
	raw, err := duplicate.SyscallConn()
	// Only a file that the poller took can have a deadline.
	if err != nil || duplicate.SetReadDeadline(time.Time{}) != nil {
		duplicate.Close()
		return in
	}
	return polledReader{raw}
}

type polledReader struct{ raw syscall.RawConn }

func (r polledReader) Read(p []byte) (n int, err error) {
	waitErr := r.raw.Read(func(fd uintptr) (done bool) {
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			if n, err = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0); err == nil && n == 0 {
				return false
			} else if err == nil {
				n, err = unix.Read(int(fd), p)
			}
		}
		return !errors.Is(err, unix.EAGAIN)
	})
	if err = cmp.Or(waitErr, err); err == nil && n == 0 {
		err = io.EOF
	}
	return max(n, 0), err
}
