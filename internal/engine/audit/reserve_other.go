//go:build !linux

package audit

import "os"

func reserve(f *os.File, _ int64) error { return checkSpace(f) }
