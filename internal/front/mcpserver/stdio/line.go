package stdio

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/sandpit/sandpit/internal/front/heap"
	"github.com/sandpit/sandpit/internal/front/mcpserver/rpc"
	"github.com/sandpit/sandpit/internal/text"
	"github.com/sandpit/sandpit/internal/text/jsonscan"
)

// An item is one message of a line, or the error to answer it with.
type item struct {
	// toolCall takes the place of message where it can.
	toolCall *rpc.ToolCall
	message  jsonrpc.Message
	size     int
	// rejection is an encoded error response, when both are nil.
	rejection []byte
}

// readLine returns the items of the next line, and whether they came as a
// batch. A line past limit is read to its end in constant memory. Whatever a
// line holds, the only errors are the reader's. whenLong is called before more
// than one buffer of a line is read.
func readLine(r *bufio.Reader, limit int, whenLong func()) (items []item, isBatch bool, err error) {
	var line []byte
	var finder jsonscan.IDFinder
	size := 0
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var part []byte
		part, err = r.ReadSlice('\n')
		if size == 0 && errors.Is(err, bufio.ErrBufferFull) {
			whenLong()
		}
		if size += len(part); size <= limit {
			heap.Append(&line, part, limit)
			continue
		}
		finder.Scan(line)
		finder.Scan(part)
		line = nil
	}
	if size > limit {
		message := fmt.Sprintf("the request is over the limit of %d MiB; send less, or show large files with --mount", limit>>20)
		return []item{reject(finder.ID, jsonrpc.CodeInvalidRequest, message)}, false, err
	}
	items, isBatch = decodeLine(line)
	return items, isBatch, err
}

func decodeLine(line []byte) (items []item, isBatch bool) {
	// .NET's stream writers begin with a byte order mark.
	line = bytes.TrimSpace(text.TrimBOM(line))
	if len(line) == 0 {
		return nil, false
	}
	messages, isBatch, err := rpc.Split(line)
	switch {
	case errors.Is(err, jsonscan.ErrTooManyValues):
		return []item{reject(jsonscan.FindID(line), jsonrpc.CodeInvalidRequest, err.Error())}, false
	case errors.Is(err, rpc.ErrLongBatch), isBatch && len(messages) == 0:
		message := fmt.Sprintf("a batch holds 1 to %d messages", rpc.MaxBatch)
		return []item{reject(nil, jsonrpc.CodeInvalidRequest, message)}, false
	case err != nil:
		message := "the line is not one JSON value: " + err.Error()
		return []item{reject(jsonscan.FindID(line), jsonrpc.CodeParseError, message)}, false
	}
	for _, message := range messages {
		items = append(items, decodeItem(message))
	}
	return items, isBatch
}

func decodeItem(data []byte) item {
	if call := rpc.ParseToolCall(data); call != nil {
		return item{toolCall: call, size: len(data)}
	}
	message, err := jsonrpc.DecodeMessage(data)
	if err != nil {
		return reject(jsonscan.FindID(data), jsonrpc.CodeInvalidRequest, fmt.Sprintf("not a JSON-RPC 2.0 message: %.200v", err))
	}
	return item{message: message, size: len(data)}
}

// reject encodes an error response itself, because the SDK cannot write a null id.
func reject(id json.RawMessage, code int64, message string) item {
	response, _ := json.Marshal(struct { // an id is valid JSON or nil
		Version string          `json:"jsonrpc"`
		ID      json.RawMessage `json:"id"`
		Error   jsonrpc.Error   `json:"error"`
	}{"2.0", id, jsonrpc.Error{Code: code, Message: message}})
	return item{rejection: response}
}
