package tool

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/sandpit/sandpit/internal/jsonkey"
)

// maxIgnored bounds the unknown arguments that a reply names.
const maxIgnored = 10

// addedByClient reports whether a client adds that argument to every call, whatever the model
// wrote. Gemini CLI adds the first, and some versions of n8n the rest.
func addedByClient(name string) bool {
	return slices.Contains([]string{"wait_for_previous", "toolCallId", "tool", "sessionId", "action", "chatInput"}, name)
}

// ignorable returns the names of a tool's unknown arguments. It refuses one that
// stands for something, since the call would succeed without doing what was asked.
func (s *Schema) ignorable(arguments map[string]json.RawMessage) (ignored []string, err error) {
	known := s.names()
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		if slices.Contains(known, name) {
			continue
		}
		meant := jsonkey.Meant(name, slices.Concat(known, slices.Sorted(maps.Keys(s.Misplaced))))
		if meant != "" && !addedByClient(name) && !addsNothing(arguments, name, meant) {
			advice := cmp.Or(s.Misplaced[meant], fmt.Sprintf("did you mean %q?", meant))
			return nil, &jsonkey.UnknownError{Key: name, Advice: advice}
		}
		if len(ignored) < maxIgnored {
			ignored = append(ignored, fmt.Sprintf("%.40s", name))
		}
	}
	return ignored, nil
}

// addsNothing reports whether the argument name, taken as the one meant, would leave the call as it is.
func addsNothing(arguments map[string]json.RawMessage, name, meant string) bool {
	switch string(arguments[name]) {
	case "null":
		return true
	case `""`, "0", "[]":
		// To expect no output is to expect something.
		return meant != "expected_stdout"
	}
	return name != meant && bytes.Equal(arguments[name], arguments[meant])
}
