//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
)

const nobody = 65534

func asNobody() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
}

// userRows repeats the rows that show what a sandbox costs, with every side run by an ordinary user.
func userRows(all []scenario) (repeated []scenario) {
	for _, s := range all {
		isNamed := s.name == "python-pause" || s.name == "cold-run" || s.name == "run-tests"
		if isNamed || strings.HasSuffix(s.name, "-back-to-back") {
			repeated = append(repeated, scenario{"user-" + s.name, s.runAsUser})
		}
	}
	return repeated
}

func (s scenario) runAsUser(t *scenarioRun) (_ []row, err error) {
	if os.Geteuid() != 0 {
		return nil, fmt.Errorf("%w without root, since the other rows are then an ordinary user's", errSkipped)
	}
	// Not in /tmp, where no real cache is: a sandbox has its own, and must mount each folder beneath it anew.
	if t.userHome, err = os.MkdirTemp("/var/tmp", "sandpit-benchmark-"); err != nil {
		return nil, err
	}
	t.cleanups = append(t.cleanups, func() { _ = os.RemoveAll(t.userHome) })
	if err := errors.Join(os.Chown(t.userHome, nobody, nobody), os.Chown(t.dir, nobody, nobody)); err != nil {
		return nil, err
	}
	return s.run(t)
}
