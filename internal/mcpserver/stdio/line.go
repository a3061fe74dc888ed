package stdio

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/sandpit/sandpit/internal/heap"
	"github.com/sandpit/sandpit/internal/jsonsize"
)

// An item is one message of a line, or the error to answer it with.
type item struct {
	message jsonrpc.Message
	size    int
	// rejection is an encoded error response, when message is nil.
	rejection []byte
}

// readLine returns the items of the next line, and whether they came as a
// batch. A line past limit is read to its end in constant memory. Whatever a
// line holds, the only errors are the reader's. whenLong is called before more
// than one buffer of a line is read.
func readLine(r *bufio.Reader, limit int, whenLong func()) (items []item, isBatch bool, err error) {
	var parts [][]byte
	var id idFinder
	size := 0
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var part []byte
		part, err = r.ReadSlice('\n')
		if size == 0 && errors.Is(err, bufio.ErrBufferFull) {
			whenLong()
		}
		parts = append(parts, bytes.Clone(part))
		size += len(part)
		if heap.Expect(size); size > limit {
			for _, part := range parts {
				id.scan(part)
			}
			parts = parts[:0]
		}
	}
	if size > limit {
		return []item{reject(id.value(), jsonrpc.CodeInvalidRequest,
			fmt.Sprintf("the request is over the limit of %d MiB; send less, or show large files with --mount", limit>>20))}, false, err
	}
	items, isBatch = decodeLine(bytes.Join(parts, nil))
	return items, isBatch, err
}

// maxBatch keeps a line of "[0,0,0,..." from being answered with gigabytes.
const maxBatch = 256

func decodeLine(line []byte) (items []item, isBatch bool) {
	// .NET's stream writers begin with a byte order mark.
	line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
	if len(line) == 0 {
		return nil, false
	}
	if err := jsonsize.Check(line, jsonsize.InToolCall); err != nil {
		return []item{reject(findID(line), jsonrpc.CodeInvalidRequest, err.Error())}, false
	}
	// The SDK's decoder would ignore whatever follows the first value.
	if !json.Valid(line) {
		err := json.Unmarshal(line, &struct{}{})
		return []item{reject(findID(line), jsonrpc.CodeParseError, fmt.Sprintf("the line is not one JSON value: %v", err))}, false
	}
	if line[0] != '[' {
		return []item{decodeItem(line)}, false
	}
	// An array drops the elements that it has no room for.
	var elements [maxBatch + 1]json.RawMessage
	if err := json.Unmarshal(line, &elements); err != nil || elements[0] == nil || elements[maxBatch] != nil {
		return []item{reject(nil, jsonrpc.CodeInvalidRequest, fmt.Sprintf("a batch holds 1 to %d messages", maxBatch))}, false
	}
	for i := 0; elements[i] != nil; i++ {
		items = append(items, decodeItem(elements[i]))
	}
	return items, true
}

func decodeItem(data []byte) item {
	message, err := jsonrpc.DecodeMessage(data)
	if err != nil {
		return reject(findID(data), jsonrpc.CodeInvalidRequest, fmt.Sprintf("not a JSON-RPC 2.0 message: %.200v", err))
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
