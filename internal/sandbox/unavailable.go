package sandbox

import (
	"context"
	"errors"
)

// Unavailable is a tier that this system cannot have.
type Unavailable struct{ Tier, Reason string }

func (Unavailable) Traits() Traits { return Traits{} }

func (u Unavailable) Name() string          { return u.Tier }
func (Unavailable) Path(host string) string { return host }
func (Unavailable) Close() error            { return nil }

func (u Unavailable) Start(context.Context, Spec) (*Box, error) { return nil, errors.New(u.Reason) }
func (u Unavailable) Probe(context.Context) (Report, error)     { return Report{}, errors.New(u.Reason) }
