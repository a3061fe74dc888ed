// Package deps refuses packages until the installers are connected.
package deps

import (
	"context"
	"errors"
	"time"

	"github.com/sandpit/sandpit/internal/cache"
	"github.com/sandpit/sandpit/internal/language"
	"github.com/sandpit/sandpit/internal/sandbox"
)

type Options struct {
	NoInstall          bool
	Allow, ImportHosts []string
	Timeout            time.Duration
	Runtime            func(context.Context, string) (*language.Runtime, error)
}
type Need struct {
	Runtime           *language.Runtime
	Program           *language.Program
	Declared, Imports []string
	Script            string
	Pin               *Environment
}
type Environment struct {
	Key                                       string
	Env, Bin, Args, Installed, Notes, Imports []string
	Home, Files                               []sandbox.File
}
type Error struct{ Message, Output string }
type Manager struct{}

var ErrSpec = errors.New("packages cannot be installed yet")

func (e *Error) Error() string           { return e.Message }
func (*Environment) Release()            {}
func New(*cache.Store, Options) *Manager { return nil }
func Declares(Need) bool                 { return false }
func Check(_ *language.Language, declared []string) error {
	if len(declared) > 0 {
		return ErrSpec
	}
	return nil
}
func (*Manager) Close()                                                {}
func (*Manager) Resolve(context.Context, Need) (*Environment, error)   { return nil, nil }
func (*Manager) Deno(context.Context, sandbox.Backend) (string, error) { return "", ErrSpec }
