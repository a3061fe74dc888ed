package jsonscan

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
)

// EachMember takes a valid JSON object apart, in order. The values are not
// copied, since a request of 32 MiB is taken apart at each level.
func EachMember(object []byte) iter.Seq2[string, json.RawMessage] {
	return func(yield func(string, json.RawMessage) bool) {
		for member := range EachItem(object) {
			end := closingQuote(member, 1) + 1
			name, _ := Unquote(member[:end])
			if !yield(name, bytes.TrimLeft(member[end:], ": \t\r\n")) {
				return
			}
		}
	}
}

// EachItem is EachMember for an array.
func EachItem(array []byte) iter.Seq[json.RawMessage] {
	return func(yield func(json.RawMessage) bool) {
		start, depth := 0, 0
		for i := 0; i < len(array); i++ {
			switch b := array[i]; b {
			case '"':
				i = closingQuote(array, i+1)
			case '[', '{':
				if depth++; depth == 1 {
					start = i + 1
				}
			case ',', ']', '}':
				if depth == 1 {
					if item := bytes.TrimSpace(array[start:i]); len(item) > 0 && !yield(item) {
						return
					}
					start = i + 1
				}
				if b != ',' {
					depth--
				}
			}
		}
	}
}

// Members returns the members of a valid JSON object, by the exact spelling of their keys. It refuses a repeated key.
func Members(object []byte) (map[string]json.RawMessage, error) {
	members := map[string]json.RawMessage{}
	for name, value := range EachMember(object) {
		if members[name] != nil {
			return nil, fmt.Errorf("%.60q is given twice; keep one", name)
		}
		members[name] = value
	}
	return members, nil
}
