// Package jsonsize refuses JSON that would grow many times over if it were
// decoded: each "{}," of three bytes becomes a whole struct, or an entry of a map.
package jsonsize

import (
	"bytes"
	"fmt"
)

// MaxValues is above what a request's files, cases and arguments can use.
const MaxValues = 250_000

// ErrTooMany is JSON with more than MaxValues values.
var ErrTooMany = fmt.Errorf("the request has more than %d JSON values outside params; it may have 1000 files and 1000 cases", MaxValues)

// Where a request's own fields lie, counted in the objects around them.
const (
	InRequest  = 1
	InToolCall = 3
	Nowhere    = -1
)

// Check counts the values in data, which need not be valid. It passes over the
// params at the given depth, which reach the program without being decoded.
func Check(data []byte, depth int) error {
	if len(data) <= MaxValues {
		return nil
	}
	values, objects, arrays := 0, 0, 0
	// While params is being passed over, arrays was outside at its start.
	inParams, outside := false, 0
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			if !inParams && objects == depth && bytes.HasPrefix(data[i:], []byte(`"params"`)) {
				inParams, outside = true, arrays
			}
			for i++; i < len(data) && data[i] != '"'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
		case '{':
			objects++
			values += one(!inParams)
		case '[':
			arrays++
			values += one(!inParams)
		case '}':
			objects--
			inParams = inParams && objects >= depth
		case ']':
			arrays--
			inParams = inParams && arrays >= outside
		case ',':
			inParams = inParams && (objects > depth || arrays > outside)
			values += one(!inParams)
		}
		if values > MaxValues {
			return ErrTooMany
		}
	}
	return nil
}

func one(counts bool) int {
	if counts {
		return 1
	}
	return 0
}
