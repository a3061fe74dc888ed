package sandbox

import (
	"context"
	"errors"
	"slices"
	"strings"
	"syscall"
)

// ErrTransient marks a failure that says nothing of what the host can do at another time.
var ErrTransient = errors.New("the failure may pass")

// Transient says whether err may be gone at the next try, as a shortage of
// descriptors, memory or processes may. No weaker isolation may be chosen for such an error.
func Transient(err error) bool {
	if errors.Is(err, ErrTransient) || errors.Is(err, context.DeadlineExceeded) {
		return true
	}
	return Mentions(err,
		syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM, syscall.EAGAIN, syscall.EINTR, syscall.ENOBUFS, syscall.EDQUOT)
}

// Mentions says whether err holds one of the causes. It goes by the text, which is all that a guest sends.
func Mentions(err error, causes ...syscall.Errno) bool {
	return err != nil && slices.ContainsFunc(causes, func(cause syscall.Errno) bool {
		return strings.Contains(err.Error(), cause.Error())
	})
}
