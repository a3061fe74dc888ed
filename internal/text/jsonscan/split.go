package jsonscan

import (
	"encoding/json"
	"fmt"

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

// Unquote returns the text of a value that is a JSON string.
func Unquote(value []byte) (string, bool) {
	if len(value) == 0 || value[0] != '"' {
		return "", false
	}
	var text string
	err := json.Unmarshal(value, &text)
	return text, err == nil
}
