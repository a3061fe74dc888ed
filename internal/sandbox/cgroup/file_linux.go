package cgroup

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// Control files are used through bare descriptors: package os would add each to its poller, and create one that is missing.

func write(dir, name, value string) error {
	path := filepath.Join(dir, name)
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err == nil {
		defer unix.Close(fd)
		// Version 1 abandons a change of limit when any signal is pending, even one whose handler restarts calls.
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			_, err = unix.Write(fd, []byte(value))
		}
	}
	if err != nil {
		return &fs.PathError{Op: "write", Path: path, Err: err}
	}
	return nil
}

func open(dir, name string, access int) (*os.File, error) {
	path := filepath.Join(dir, name)
	fd, err := unix.Open(path, access|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), name), nil
}

// optional forgives a file that this kernel does not have.
func optional(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// A counter is a number in a control file, which stays open because it is read on each call's path.
type counter struct {
	fd   int
	key  []byte
	base int64
}

// open finds the number after key, or with none at the start.
func (c *counter) open(dir, name, key string) error {
	fd, err := unix.Open(filepath.Join(dir, name), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return &fs.PathError{Op: "open", Path: filepath.Join(dir, name), Err: err}
	}
	c.fd, c.key = fd, []byte(key)
	return nil
}

// read gives 0 once the counter is closed.
func (c *counter) read() int64 {
	if c.fd == 0 {
		return 0
	}
	var buffer [512]byte
	n, _ := unix.Pread(c.fd, buffer[:], 0)
	_, rest, _ := bytes.Cut(buffer[:max(n, 0)], c.key)
	digits, _, _ := bytes.Cut(rest, []byte("\n"))
	value, _ := strconv.ParseInt(string(digits), 10, 64)
	return value
}

func (c *counter) close() {
	if c.fd != 0 {
		unix.Close(c.fd)
		c.fd = 0
	}
}
