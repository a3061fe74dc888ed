// Package jsonkey finds the keys of a request that a JSON decoder would lose
// without a word: those given twice, and those that are misspelt.
package jsonkey

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	fastjson "github.com/segmentio/encoding/json"
)

// A key equals no other, so a map of them keeps a name that an object repeats.
type key struct{ name *string }

func (k *key) UnmarshalText(text []byte) error {
	k.name = new(string(text))
	return nil
}

// Members takes a JSON object apart, by the exact spelling of its keys. The
// values are not copied, since a request of 32 MiB is taken apart at each level.
func Members(object []byte) (map[string]json.RawMessage, error) {
	var all map[key]json.RawMessage
	if _, err := fastjson.Parse(object, &all, fastjson.DontCopyRawMessage); err != nil {
		return nil, err
	}
	members := make(map[string]json.RawMessage, len(all))
	for key, value := range all {
		if members[*key.name] != nil {
			return nil, fmt.Errorf("%.60q is given twice; keep one", *key.name)
		}
		members[*key.name] = value
	}
	return members, nil
}

// Items is Members for an array.
func Items(array []byte) (items []json.RawMessage, err error) {
	_, err = fastjson.Parse(array, &items, fastjson.DontCopyRawMessage)
	return items, err
}

// An UnknownError is a key that its object cannot have.
type UnknownError struct{ Key, Advice string }

func (e *UnknownError) Error() string { return fmt.Sprintf("unknown field %.60q; %s", e.Key, e.Advice) }

// Check returns an *UnknownError for the first member that is not known.
func Check(members map[string]json.RawMessage, known []string) error {
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if slices.Contains(known, name) {
			continue
		}
		advice := "the fields are " + strings.Join(known, ", ")
		if meant := Meant(name, known); meant != "" {
			advice = fmt.Sprintf("did you mean %q? The fields are %s", meant, strings.Join(known, ", "))
		}
		return &UnknownError{name, advice}
	}
	return nil
}
