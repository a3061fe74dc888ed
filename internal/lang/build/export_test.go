package build

const (
	KeptBytes   = keptHead + keptTail
	ProductFile = productFile
)

var ErrAbandoned = errAbandoned

func (b *Builder) Slots() chan struct{} { return b.slots }
