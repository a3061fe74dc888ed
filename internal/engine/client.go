package engine

// A Client is an Engine with the Policy and the Options that its jobs get. A sandpit.Runner embeds
// one, so Sandpit's own front ends reach both with no name in the public API.
type Client struct {
	engine  *Engine
	policy  *Policy
	options Options
}

// NewClient returns a client with the default Policy and the zero Options.
func NewClient(e *Engine) Client { return Client{engine: e, policy: e.policy} }

// Under returns a Runner's client with another policy.
func Under(r runner, policy *Policy) Client {
	client := *r.client()
	client.policy = policy
	return client
}

// A runner is whatever embeds a Client.
type runner interface{ client() *Client }

func (c *Client) client() *Client { return c }

// Of returns the engine behind a Runner.
func Of(r runner) *Engine { return r.client().engine }

// PolicyOf returns the policy that a Runner's jobs get.
func PolicyOf(r runner) *Policy { return r.client().policy }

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
