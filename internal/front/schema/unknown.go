package schema

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/text/jsonscan"
)

// An unknownKeyError is a key that its object cannot have.
type unknownKeyError struct{ key, advice string }

func (e *unknownKeyError) Error() string {
	return fmt.Sprintf("unknown field %.60q; %s", e.key, e.advice)
}

// knownMembers takes an object apart, and refuses a key that is repeated or not known.
func (s *Schema) knownMembers(object []byte) (map[string]json.RawMessage, error) {
	members, err := jsonscan.Members(object)
	if err = cmp.Or(err, s.checkKnown(members)); err != nil {
		return nil, err
	}
	return members, nil
}

func (s *Schema) checkKnown(members map[string]json.RawMessage) error {
	known := s.Properties.names()
	unknown := unknownKeys(members, known)
	if len(unknown) == 0 {
		return nil
	}
	if advice := s.Misplaced[unknown[0]]; advice != "" {
		return &unknownKeyError{unknown[0], advice}
	}
	advice := "the fields are "
	if meant := meantKey(unknown[0], known); meant != "" {
		advice = fmt.Sprintf("did you mean %q? The fields are ", meant)
	}
	return &unknownKeyError{unknown[0], advice + strings.Join(known, ", ")}
}

func unknownKeys(members map[string]json.RawMessage, known []string) (unknown []string) {
	for name := range members {
		if !slices.Contains(known, name) {
			unknown = append(unknown, name)
		}
	}
	slices.Sort(unknown)
	return unknown
}

// adviseOnTestFields makes the error for an unknown key that is about tests say where that belongs.
func (s *Schema) adviseOnTestFields(err error) {
	unknown, ok := errors.AsType[*unknownKeyError](err)
	if !ok || s.Misplaced[unknown.key] != "" {
		return
	}
	known := s.Properties.names()
	ofTests := request(sandpit.Policy{}, testsOnly).Properties.names()
	switch meant := meantKey(unknown.key, slices.Concat(known, ofTests, testCase().Properties.names())); {
	case meant == "" || slices.Contains(known, meant):
	case slices.Contains(ofTests, meant):
		unknown.advice = fmt.Sprintf("only a test request has %q: one for /v1/test, or a batch line with that field", meant)
	default:
		unknown.advice = fmt.Sprintf(`give each of a test request's "cases" its %q`, meant)
	}
}

// maxIgnored bounds the unknown arguments that a reply names.
const maxIgnored = 10

// AddedByClient reports whether a client adds that argument to every call, whatever the model
// wrote. Gemini CLI adds the first, and some versions of n8n the rest.
func AddedByClient(name string) bool {
	return slices.Contains([]string{"wait_for_previous", "toolCallId", "tool", "sessionId", "action", "chatInput"}, name)
}

// ignorable returns the names of a tool's unknown arguments. It refuses one that
// stands for something, since the call would succeed without doing what was asked.
func (s *Schema) ignorable(arguments map[string]json.RawMessage) (ignored []string, err error) {
	known := s.Properties.names()
	for _, name := range unknownKeys(arguments, known) {
		meant := meantKey(name, slices.Concat(known, slices.Sorted(maps.Keys(s.Misplaced))))
		if meant != "" && !AddedByClient(name) && !addsNothing(arguments, name, meant) {
			advice := cmp.Or(s.Misplaced[meant], fmt.Sprintf("did you mean %q?", meant))
			return nil, &unknownKeyError{name, advice}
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
		return !strings.HasPrefix(meant, "expected_") || meant == "expected_file" || meant == "expected_upload"
	}
	return name != meant && bytes.Equal(arguments[name], arguments[meant])
}
