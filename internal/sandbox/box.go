package sandbox

// A Box is a running sandbox.
type Box struct {
	Dirs Dirs
}
