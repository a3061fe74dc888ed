package mcpserver

import (
	"context"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandpit/sandpit"
)

// A client is what is known of the program at the other end. MCP has no capability for any
// of this, so it goes by name. The zero value is a client that takes all that the protocol allows.
type client struct {
	// textAndPictures says that sound and binary files would not reach its model as such, but for those in alsoTakes.
	textAndPictures bool
	alsoTakes       []string
	// cutsAt is how many bytes of a reply its model is shown, if that is less than a reply may hold.
	cutsAt int
	// pictureAdvice is a note for each reply that has pictures.
	pictureAdvice string
}

var knownClients = map[string]client{
	// The Python SDK's default name, which openai-agents and LangChain both leave as it is.
	// The first gives its model base64 as text, and the second raises on audio.
	"mcp": {textAndPictures: true},
	// Its models print the whole reply as JSON. It cuts that at 10,000 tokens, and counts four bytes as one.
	"codex-mcp-client": {textAndPictures: true, cutsAt: 40_000,
		pictureAdvice: "in a script, pass each image block of content to image() to see it; printed, it is only base64"},
	// It strips audio, and passes the rest to an API that fails the whole turn for a type that it does not know.
	"gemini-cli-mcp-client": {textAndPictures: true, alsoTakes: []string{"application/pdf"}},
}

// IsKnownClient reports whether replies are shaped for the client of that name.
func IsKnownClient(name string) bool {
	_, known := knownClients[name]
	return known
}

type clientKey struct{}

// WithClient names the client, for a transport on which a call does not say who made it.
func WithClient(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, clientKey{}, name)
}

func clientOf(ctx context.Context) client {
	name, _ := ctx.Value(clientKey{}).(string)
	return knownClients[name]
}

// nameClient takes the name from initialize or, in revisions that have none, from the call.
func nameClient(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		if call, ok := request.(*mcp.CallToolRequest); ok {
			if info := call.ClientInfo(); info != nil {
				ctx = WithClient(ctx, info.Name)
			}
		}
		return next(ctx, method, request)
	}
}

// takes reports whether a sound or a binary file is of use to the client.
func (c client) takes(file sandpit.FileInfo) bool {
	return !c.textAndPictures || slices.Contains(c.alsoTakes, file.MIMEType)
}

// halfRoom is how many bytes each half of a reply may take. A call that asks for
// more output than usual gets it, since it may come from a script that prints only a part.
func (c client) halfRoom(askedForMore bool) int {
	if c.cutsAt == 0 || askedForMore {
		return maxHalf
	}
	return c.cutsAt/2 - fixedSize
}

// howToGet says what can be done with a file that the client does not take.
func (s *service) howToGet() string {
	const reason = "this client cannot pass sound or binary files to a model; "
	if s.policy.OutDir != "" {
		return reason + "the user has the files that were saved under " + s.policy.OutDir
	}
	return reason + "for the user to get them, the server needs --out DIR; a script can call read_file with base64 true"
}
