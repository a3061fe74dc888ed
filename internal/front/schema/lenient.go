package schema

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	fastjson "github.com/segmentio/encoding/json"

	"github.com/sandpit/sandpit/internal/text/jsonscan"
)

// DecodeLenient reads arguments into target the way models and clients really send
// them: a value of the wrong type is converted where that is unambiguous, an
// empty optional one is absent, and an unknown one that is safe to ignore is returned by name.
func (s *Schema) DecodeLenient(arguments json.RawMessage, target any) (ignored []string, err error) {
	if len(arguments) == 0 || string(arguments) == "null" {
		arguments = json.RawMessage("{}")
	}
	n := normalizer{out: make([]byte, 0, len(arguments)+64)}
	if err := n.value(s, arguments, ""); err != nil {
		return n.ignored, err
	}
	_, err = fastjson.Parse(n.out, target, fastjson.DontCopyRawMessage)
	return n.ignored, err
}

// normalizer rewrites JSON so that it matches a schema.
type normalizer struct {
	out     []byte
	ignored []string
}

func (n *normalizer) value(schema *Schema, value []byte, path string) error {
	given := value
	if schema.Type != "" && schema.Type != "string" && value[0] == '"' {
		value = unwrap(schema, value)
		// The transport counted this as one string.
		if err := jsonscan.CheckValues(value, jsonscan.Nowhere); err != nil && !schema.Open {
			return err
		}
	}
	switch first := value[0]; schema.Type {
	case "string":
		if !schema.holdsJSON && (first == '{' || first == '[' || first == 'n') {
			return mismatch(path, "a string", given)
		}
		if first != '"' {
			value, _ = json.Marshal(string(value)) // a string always encodes
		}
	case "integer", "number":
		number, err := strconv.ParseFloat(string(value), 64)
		if err != nil {
			return mismatch(path, "a number", given)
		}
		if schema.Type == "integer" {
			value = strconv.AppendInt(nil, RoundUp(number), 10)
		}
	case "boolean":
		if first != 't' && first != 'f' {
			return mismatch(path, "true or false", given)
		}
	case "array":
		return n.array(schema, value, path)
	case "object":
		if first != '{' {
			return mismatch(path, "an object", given)
		}
		if !schema.Open {
			return n.object(schema, value, path)
		}
	}
	n.out = append(n.out, value...)
	return nil
}

// maxExact is the last integer before those that a float cannot tell apart. Every limit is far below it.
const maxExact = 1 << 53

// RoundUp is how lenient mode makes an integer of a number.
func RoundUp(number float64) int64 { return int64(max(min(math.Ceil(number), maxExact), -maxExact)) }

// unwrap returns the JSON that a string holds, or else the string.
func unwrap(schema *Schema, quoted []byte) []byte {
	text, _ := jsonscan.Unquote(quoted)
	inner := bytes.TrimSpace([]byte(text))
	if !json.Valid(inner) {
		return quoted
	}
	// Where strings are listed, "007" and "1.10" are items as they stand.
	if schema.Type == "array" && schema.Items.Type == "string" && inner[0] != '[' {
		return quoted
	}
	return inner
}

func (n *normalizer) array(schema *Schema, value []byte, path string) error {
	items := []json.RawMessage{value}
	switch {
	case value[0] == '[':
		var err error
		if items, err = jsonscan.Items(value); err != nil {
			return err
		}
	case bytes.HasPrefix(value, []byte(`"[`)), schema.Items.Type == "object" && value[0] != '{':
		return mismatch(path, "an array", value)
	}
	n.out = append(n.out, '[')
	for i, item := range items {
		if i > 0 {
			n.out = append(n.out, ',')
		}
		if err := n.value(schema.Items, item, path+"["+strconv.Itoa(i)+"]"); err != nil {
			return err
		}
	}
	n.out = append(n.out, ']')
	return nil
}

func (n *normalizer) object(schema *Schema, value []byte, path string) error {
	topLevel := path == ""
	members, err := n.members(schema, value, topLevel)
	if err != nil {
		return fmt.Errorf("%s: %w", cmp.Or(path, "the arguments"), err)
	}
	if !topLevel {
		path += "."
	}
	n.out = append(n.out, '{')
	for i := range schema.Properties {
		property := &schema.Properties[i]
		member, required := members[property.Name], slices.Contains(schema.Required, property.Name)
		missing := len(member) == 0 || string(member) == "null" && !property.isMeant(members)
		placeholder := !missing && topLevel && !required && isEmpty(&property.Schema, member)
		if missing || placeholder {
			if required {
				return fmt.Errorf("the argument %s is required", path+property.Name)
			}
			continue
		}
		if err := property.checkNotEmpty(members); err != nil {
			return fmt.Errorf("%s%w", path, err)
		}
		if n.out[len(n.out)-1] != '{' {
			n.out = append(n.out, ',')
		}
		n.out = append(strconv.AppendQuote(n.out, property.Name), ':')
		if err := n.value(&property.Schema, member, path+property.Name); err != nil {
			return err
		}
	}
	n.out = append(n.out, '}')
	return nil
}

// members lets unknown keys pass only at the top level, where clients add their own.
func (n *normalizer) members(schema *Schema, object []byte, topLevel bool) (map[string]json.RawMessage, error) {
	if !topLevel {
		return schema.knownMembers(object)
	}
	members, err := jsonscan.Members(object)
	if err == nil {
		n.ignored, err = schema.ignorable(members)
	}
	return members, err
}

// isEmpty recognizes what a client sends for an argument that it has to fill in.
func isEmpty(schema *Schema, value []byte) bool {
	switch string(value) {
	case `""`:
		return true
	case "0":
		return schema.Type != "" && schema.Type != "number"
	case `"null"`:
		return schema.Type != "" && schema.Type != "string"
	}
	if schema.Type != "object" || schema.Open || value[0] != '{' {
		return false
	}
	members, err := jsonscan.Members(value)
	for _, member := range members {
		if !isAbsent(member) && string(member) != "[]" {
			return false
		}
	}
	return err == nil
}

func mismatch(path, want string, got []byte) error {
	shown := strings.ToValidUTF8(string(got[:min(len(got), 60)]), "")
	return fmt.Errorf("%s must be %s, not %s", cmp.Or(path, "the arguments"), want, shown)
}
