// Package build refuses to compile until the builder is connected.
package build

import (
	"context"
	"errors"
	"time"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/pending/deps"
	"github.com/sandpit/sandpit/internal/sandbox"
)

type Options struct{ Timeout time.Duration }
type Job struct {
	Runtime  *language.Runtime
	Program  *language.Program
	Packages *deps.Environment
}
type Product struct {
	Files    []sandbox.File
	Warnings string
	Cached   bool
}
type Error struct {
	Output   string
	ExitCode int
	TimedOut bool
}
type Builder struct{}

func (e *Error) Error() string           { return e.Output }
func New(*cache.Store, Options) *Builder { return nil }
func (*Builder) Close()                  {}
func (*Builder) Build(context.Context, Job) (*Product, error) {
	return nil, errors.New("programs cannot be compiled yet")
}
