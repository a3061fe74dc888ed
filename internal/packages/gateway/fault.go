package gateway

import (
	"errors"
	"fmt"
	"net/http"
)

// ErrNotFound is an index's definite answer that it has no such package.
var ErrNotFound = errors.New("no such package")

// A Refusal is a package that the settings do not let in. Asking again changes nothing.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Refuse returns a Refusal.
func Refuse(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

// IsFinal says that an error is an answer about the package, and no fault of an index or of the host.
func IsFinal(err error) bool {
	fault, isFault := errors.AsType[*Fault](err)
	return isFault && fault.Denied() || errors.Is(err, ErrNotFound) || errors.As(err, new(Refusal))
}

// A Fault is an index that gave no usable answer. It says nothing about whether
// the package exists, and it names the host alone, since a path may hold a token.
type Fault struct {
	Host string
	// Status is the HTTP status, or zero when there was none.
	Status int
	Reason string
}

func (f *Fault) Error() string {
	switch {
	case f.Denied():
		return fmt.Sprintf("the package index %s refused the request (HTTP %d); "+
			"check its credentials and that it offers the package", f.Host, f.Status)
	case f.Status == http.StatusTooManyRequests:
		return fmt.Sprintf("the package index %s is limiting requests (HTTP 429); try again later", f.Host)
	case f.Status != 0:
		return fmt.Sprintf("the package index %s is failing (HTTP %d); try again later", f.Host, f.Status)
	}
	return fmt.Sprintf("the package index %s is unavailable (%s); "+
		"check the network and the index, proxy and certificate settings", f.Host, f.Reason)
}

// Denied says that the index works and turned the request down.
func (f *Fault) Denied() bool { return f.Status/100 == 4 && !retryable(f.Status) }

func retryable(status int) bool {
	return status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
}
