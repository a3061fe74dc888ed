package rpc

import (
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	fastjson "github.com/segmentio/encoding/json"

	"github.com/sandpit/sandpit/internal/text/jsonscan"
)

// MethodCallTool is the method of a ToolCall.
const MethodCallTool = "tools/call"

// sdkDepth is the deepest JSON that the SDK accepts.
const sdkDepth = 1000

// A ToolCall is a well-formed tools/call request. Its arguments still lie in the message
// that it was read from. The SDK would copy them at each level of that message.
type ToolCall struct {
	ID     jsonrpc.ID
	Params mcp.CallToolParamsRaw
}

// ParseToolCall reads valid JSON with the SDK's decoder and rules. It returns
// nil for any other message, and for one in which the SDK might find a fault.
func ParseToolCall(message []byte) *ToolCall {
	const flags = fastjson.DontMatchCaseInsensitiveStructFields | fastjson.DontCopyRawMessage
	var envelope struct {
		Version string          `json:"jsonrpc"`
		ID      any             `json:"id"`
		Method  string          `json:"method"`
		Params  json.RawMessage `json:"params"`
		Error   json.RawMessage `json:"error"`
	}
	if len(message) > 2*sdkDepth && jsonscan.TooDeep(message, sdkDepth) {
		return nil
	}
	if _, err := fastjson.Parse(message, &envelope, flags|fastjson.UseNumber); err != nil {
		return nil
	}
	if envelope.Version != "2.0" || envelope.Method != MethodCallTool || envelope.Error != nil {
		return nil
	}
	id, err := jsonrpc.MakeID(envelope.ID)
	if err != nil || !id.IsValid() {
		return nil
	}
	call := &ToolCall{ID: id}
	if _, err := fastjson.Parse(envelope.Params, &call.Params, flags); err != nil || call.Params.Name == "" {
		return nil
	}
	return call
}

// Request returns the call for the SDK, with other arguments. tool.WithArguments brings the tool the real ones.
func (c *ToolCall) Request(arguments json.RawMessage) *jsonrpc.Request {
	params := c.Params
	params.Arguments = arguments
	encoded, _ := json.Marshal(&params) // all of it came from JSON
	return &jsonrpc.Request{ID: c.ID, Method: MethodCallTool, Params: encoded}
}
