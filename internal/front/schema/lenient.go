package schema

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sandpit/sandpit/internal/text"
	"github.com/sandpit/sandpit/internal/text/jsonscan"
)

// DecodeLenient reads arguments into target the way models and clients really send
// them: a value of the wrong type is converted where that is unambiguous, an
// empty optional one is absent, and an unknown one that is safe to ignore is returned by name.
// It uses up arguments, which are valid JSON. target points to a struct with a JSON tag for each property.
func (s *Schema) DecodeLenient(arguments json.RawMessage, target any) (ignored []string, err error) {
	if len(arguments) == 0 || string(arguments) == "null" {
		arguments = json.RawMessage("{}")
	}
	var d lenientDecoder
	err = d.value(s, arguments, "", reflect.ValueOf(target).Elem())
	return d.ignored, err
}

type lenientDecoder struct{ ignored []string }

func (d *lenientDecoder) value(schema *Schema, value []byte, path string, target reflect.Value) error {
	given := value
	if schema.Type != "" && schema.Type != "string" && value[0] == '"' {
		given = bytes.Clone(value[:min(len(value), maxShown)])
		value = unwrap(schema, value)
		// The transport counted this as one string.
		if err := jsonscan.CheckValues(value, jsonscan.Nowhere); err != nil && !schema.Open {
			return err
		}
	}
	target = allocated(target)
	switch first := value[0]; schema.Type {
	case "string":
		switch {
		case first == '"':
			target.SetString(jsonscan.TakeString(value))
		case !schema.holdsJSON && (first == '{' || first == '[' || first == 'n'):
			return mismatch(path, "a string", given)
		case utf8.Valid(value):
			target.SetString(jsonscan.TakeText(value))
		default:
			// The conversion makes U+FFFD of each invalid byte, as in a string.
			target.SetString(string(bytes.Runes(value)))
		}
	case "integer", "number":
		number, err := strconv.ParseFloat(text.ViewString(value), 64)
		switch {
		case err != nil:
			return mismatch(path, "a number", given)
		case schema.Type == "integer":
			target.SetInt(RoundUp(number))
		default:
			target.SetFloat(number)
		}
	case "boolean":
		if first != 't' && first != 'f' {
			return mismatch(path, "true or false", given)
		}
		target.SetBool(first == 't')
	case "array":
		return d.array(schema, value, path, target)
	case "object":
		if first != '{' {
			return mismatch(path, "an object", given)
		}
		if !schema.Open {
			return d.object(schema, value, path, target)
		}
		target.SetBytes(value)
	default:
		target.SetBytes(value)
	}
	return nil
}

// maxExact is the last integer before those that a float cannot tell apart. Every limit is far below it.
const maxExact = 1 << 53

// RoundUp is how lenient mode makes an integer of a number.
func RoundUp(number float64) int64 { return int64(max(min(math.Ceil(number), maxExact), -maxExact)) }

// unwrap returns the JSON that a string holds, or else the string. Where that can be of no use, it returns only the start.
func unwrap(schema *Schema, quoted []byte) []byte {
	if schema.Type == "array" && schema.Items.Type == "string" {
		// Where strings are listed, "007" and "1.10" are items as they stand.
		unquoted, _ := jsonscan.Unquote(quoted)
		if inner := bytes.TrimSpace([]byte(unquoted)); json.Valid(inner) && inner[0] == '[' {
			return inner
		}
		return quoted
	}
	start := bytes.Clone(quoted[:min(len(quoted), maxShown)])
	var inner []byte
	if utf8.Valid(quoted) {
		inner = jsonscan.UnquoteInPlace(quoted)
	} else {
		inner = []byte(jsonscan.TakeString(quoted))
	}
	if inner = bytes.TrimSpace(inner); json.Valid(inner) {
		return inner
	}
	return start
}

func (d *lenientDecoder) array(schema *Schema, value []byte, path string, target reflect.Value) error {
	items := []json.RawMessage{value}
	switch {
	case value[0] == '[':
		items = slices.Collect(jsonscan.EachItem(value))
	case bytes.HasPrefix(value, []byte(`"[`)), schema.Items.Type == "object" && value[0] != '{':
		return mismatch(path, "an array", value)
	}
	makeItems(target, len(items))
	for i, item := range items {
		if err := d.value(schema.Items, item, path+"["+strconv.Itoa(i)+"]", target.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

func (d *lenientDecoder) object(schema *Schema, value []byte, path string, target reflect.Value) error {
	topLevel := path == ""
	members, err := d.members(schema, value, topLevel)
	if err != nil {
		return fmt.Errorf("%s: %w", cmp.Or(path, "the arguments"), err)
	}
	if !topLevel {
		path += "."
	}
	for i := range schema.Properties {
		property := &schema.Properties[i]
		member, required := members[property.Name], schema.requires(property.Name, members)
		missing := len(member) == 0 || string(member) == "null" && !property.isMeant(members)
		placeholder := !missing && topLevel && !required && isEmpty(&property.Schema, member) &&
			(!property.hasZero || string(member) != "0")
		if missing || placeholder {
			if required {
				return fmt.Errorf("the argument %s is required", path+property.Name)
			}
			continue
		}
		if err := property.checkNotEmpty(members); err != nil {
			return fmt.Errorf("%s%w", path, err)
		}
		if err := d.value(&property.Schema, member, path+property.Name, fieldOf(target, property.Name)); err != nil {
			return err
		}
	}
	return nil
}

// members lets unknown keys pass only at the top level, where clients add their own.
func (d *lenientDecoder) members(schema *Schema, object []byte, topLevel bool) (map[string]json.RawMessage, error) {
	if !topLevel {
		return schema.knownMembers(object)
	}
	members, err := jsonscan.Members(object)
	if err == nil {
		d.ignored, err = schema.ignorable(members)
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

// maxShown is how much of a wrong value an error repeats.
const maxShown = 60

func mismatch(path, want string, got []byte) error {
	shown := strings.ToValidUTF8(string(got[:min(len(got), maxShown)]), "")
	return fmt.Errorf("%s must be %s, not %s", cmp.Or(path, "the arguments"), want, shown)
}
