package container

import "github.com/sandpit/sandpit/internal/sandbox"

// watchRepositories checks nothing: Windows has no change time that a program cannot set.
func watchRepositories(sandbox.View) func() error { return func() error { return nil } }
