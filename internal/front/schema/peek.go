package schema

import (
	"bytes"
	"encoding/json"

	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/text"
	"github.com/sandpit/sandpit/internal/text/jsonscan"
)

// Refused returns the event for a request that no engine gets, with its code's digest and
// its tag if it is a JSON object. It must see the request before a decoder has used that up.
func Refused(call string, request []byte) engine.Event {
	event := engine.Event{Call: call, Status: string(engine.StatusRefused)}
	request, _ = text.DecodeBytes(request) // What is not text is not valid below.
	if request = bytes.TrimSpace(request); !json.Valid(request) || request[0] != '{' {
		return event
	}
	for name, value := range jsonscan.EachMember(request) {
		switch name {
		case "code":
			code, _ := jsonscan.Unquote(value)
			event.CodeSHA256 = engine.Digest(code)
		case TagField:
			event.Tag = bytes.Clone(value)
		}
	}
	return event
}
