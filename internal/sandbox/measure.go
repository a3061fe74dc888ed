package sandbox

import (
	"context"
	"time"

	"github.com/sandpit/sandpit/internal/wire"
)

// CPU is the processor time that the sandbox's processes have used since Begin, while they run.
func (b *Box) CPU(ctx context.Context) (time.Duration, error) {
	if b.guest.Meter != nil {
		cpu, _ := b.guest.Meter.Usage()
		return cpu, nil
	}
	answer, err := b.measure(ctx)
	return answer.CPU, err
}

// Starved is about how long the sandbox's processes have waited for a free processor, as far as calls to it have seen.
func (b *Box) Starved(ctx context.Context) (time.Duration, error) {
	answer, err := b.measure(ctx)
	return answer.Starved, err
}

// measure has no time limit of its own, since the answer waits behind output, whose reader may be slow.
func (b *Box) measure(ctx context.Context) (wire.Answer, error) {
	r, err := b.open(nil, nil)
	if err != nil {
		return wire.Answer{}, err
	}
	if err := b.sent(b.conn.Send(wire.Measure, r.id)); err != nil {
		return wire.Answer{}, err
	}
	if err := r.wait(ctx); err != nil {
		return wire.Answer{}, err
	}
	return r.answer, nil
}
