package audit

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// reservedBytes is room for the lines of calls that are running when the disk fills.
const reservedBytes = 16 << 10

// reserve sets room aside after the file's end, where the file system can.
func reserve(f *os.File, size int64) error {
	err := unix.Fallocate(int(f.Fd()), unix.FALLOC_FL_KEEP_SIZE, size, reservedBytes)
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) || errors.Is(err, unix.EFBIG) {
		return err
	}
	return checkSpace(f)
}
