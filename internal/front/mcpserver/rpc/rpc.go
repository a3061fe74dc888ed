// Package rpc is what the stdio and HTTP transports read of JSON-RPC before the SDK does.
package rpc

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/sandpit/sandpit/internal/text/jsonscan"
)

// MaxBatch bounds the batches of revisions before 2025-06-18. Their calls all
// start at once, and "[0,0,0,..." would be answered with gigabytes.
const MaxBatch = 256

// ErrLongBatch is a batch of more than MaxBatch messages.
var ErrLongBatch = fmt.Errorf("a JSON-RPC batch holds at most %d messages", MaxBatch)

// Split returns the messages of a batch, or else data as the only message. Its
// error is jsonscan.ErrTooManyValues, a *json.SyntaxError or ErrLongBatch.
func Split(data []byte) (messages []json.RawMessage, isBatch bool, err error) {
	if err := jsonscan.CheckValues(data, jsonscan.InToolCall); err != nil {
		return nil, false, err
	}
	// The SDK's decoder does not bound nesting, and ignores whatever follows the first value.
	if err := jsonscan.CheckSyntax(data); err != nil {
		return nil, false, err
	}
	if bytes.TrimSpace(data)[0] != '[' {
		return []json.RawMessage{data}, false, nil
	}
	for message := range jsonscan.EachItem(data) {
		if messages = append(messages, message); len(messages) > MaxBatch {
			return nil, false, ErrLongBatch
		}
	}
	return messages, true, nil
}

// ParseID reads a request's id. What is no id gives the zero ID, which no call has.
func ParseID(text json.RawMessage) jsonrpc.ID {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	id, _ := jsonrpc.MakeID(value)
	return id
}
