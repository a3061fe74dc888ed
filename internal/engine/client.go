package engine

// A Client is an Engine with the Options that its jobs get. A sandpit.Runner embeds
// one, so Sandpit's own front ends reach both with no name in the public API.
type Client struct {
	engine  *Engine
	options Options
}

// NewClient returns a client with the zero Options.
func NewClient(e *Engine) Client { return Client{engine: e} }

// A runner is whatever embeds a Client.
type runner interface{ client() *Client }

func (c *Client) client() *Client { return c }

// Of returns the engine behind a Runner.
func Of(r runner) *Engine { return r.client().engine }

// OptionsOf returns the options that a Runner's jobs get.
func OptionsOf(r runner) Options { return r.client().options }

// With returns a Runner on the same engine, with r's options as change leaves them. Closing either closes both.
func With[R any, P interface {
	*R
	runner
}](r P, change func(*Options)) P {
	view := P(new(*r))
	change(&view.client().options)
	return view
}
