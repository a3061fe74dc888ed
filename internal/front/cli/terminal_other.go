//go:build !unix

package cli

import "io"

func inBackground(io.Reader) bool { return false }
