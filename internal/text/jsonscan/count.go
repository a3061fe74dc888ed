package jsonscan

import (
	"bytes"
	"fmt"
)

// MaxValues is above what a request's files, cases and arguments can use. Without a bound, JSON can
// grow many times over when it is decoded: each "{}," of three bytes becomes a struct or an entry of a map.
const MaxValues = 250_000

// ErrTooManyValues is JSON with more than MaxValues values.
var ErrTooManyValues = fmt.Errorf(
	"the request has more than %d JSON values outside params; it may have 1000 files and 1000 cases", MaxValues)

// Where a request's own fields lie, counted in the objects around them.
const (
	InRequest  = 1
	InToolCall = 3
	Nowhere    = -1
)

// CheckValues counts the values in data, which need not be valid. It passes over the
// params at the given depth, which reach the program without being decoded.
func CheckValues(data []byte, depth int) error {
	if len(data) <= MaxValues {
		return nil
	}
	values, objects, arrays := 0, 0, 0
	inParams, arraysAroundParams := false, 0
	for i := 0; i < len(data); i++ {
		b := data[i]
		switch b {
		case '"':
			if !inParams && objects == depth && bytes.HasPrefix(data[i:], []byte(`"params"`)) {
				inParams, arraysAroundParams = true, arrays
			}
			i = closingQuote(data, i+1)
		case '{':
			objects++
		case '[':
			arrays++
		case '}':
			objects--
			inParams = inParams && objects >= depth
		case ']':
			arrays--
			inParams = inParams && arrays >= arraysAroundParams
		case ',':
			inParams = inParams && (objects > depth || arrays > arraysAroundParams)
		}
		if startsValue := b == '{' || b == '[' || b == ','; startsValue && !inParams {
			if values++; values > MaxValues {
				return ErrTooManyValues
			}
		}
	}
	return nil
}
