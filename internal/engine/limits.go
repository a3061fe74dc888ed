package engine

// The stated limits of a request. One past any of them is refused.
const (
	MaxCodeBytes    = 4 << 20
	MaxRequestBytes = 32 << 20
	MaxFiles        = 1000
	MaxCases        = 1000
	// MaxOutputBytes is how much is kept of each output stream, and the largest result.
	MaxOutputBytes = 16 << 20
	// MaxJSONDepth bounds a request, params and a result. It is within what the
	// parsers of the languages and of clients take without overflowing.
	MaxJSONDepth = 500
)

// RequestTooLarge refuses a request past MaxRequestBytes.
func RequestTooLarge() error {
	return Refuse(ErrTooLarge, "the request is larger than %d MiB; show large data to the program with --mount",
		MaxRequestBytes>>20)
}

// TooMany refuses a request with more than most of something.
func TooMany(what string, most int) error {
	return Refuse(ErrTooLarge, "the request has more than %d %s", most, what)
}
