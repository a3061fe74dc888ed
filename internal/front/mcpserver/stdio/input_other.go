//go:build !linux

package stdio

import "io"

func polled(in io.Reader) io.Reader { return in }
