package schema

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/engine"
	"github.com/sandpit/sandpit/internal/text"
	"github.com/sandpit/sandpit/internal/text/jsonscan"
)

var (
	runDecoder = sync.OnceValue(func() *strictDecoder {
		return newStrictDecoder(request(sandpit.Policy{}, runsOnly, outsideMCP).withoutFileNames())
	})
	// A test's session is let through, so that the Runner says why it can have none.
	testDecoder = sync.OnceValue(func() *strictDecoder {
		return newStrictDecoder(request(sandpit.Policy{}, runsOnly, testsOnly, outsideMCP).withoutFileNames())
	})
	lineDecoder = sync.OnceValue(func() *strictDecoder {
		return newStrictDecoder(request(sandpit.Policy{}, runsOnly, testsOnly, outsideMCP))
	})
)

// DecodeRequest reads a Request in strict mode. An unknown or repeated field is refused,
// and a top-level field that is null, "" or 0 counts as absent, except a tolerance of 0.
// It uses up data: the request's long strings are decoded where they lie.
func DecodeRequest(data []byte) (request sandpit.Request, err error) {
	err = runDecoder().decode(data, jsonscan.Members, &request)
	return request, err
}

// DecodeTestRequest is DecodeRequest for a TestRequest.
func DecodeTestRequest(data []byte) (request sandpit.TestRequest, err error) {
	err = testDecoder().decode(data, jsonscan.Members, &request)
	return request, err
}

// DecodeLine is DecodeRequest for a line of a batch, which may name files. It is a test if it sets any field of tests.
func DecodeLine(data []byte) (request sandpit.TestRequest, isTest bool, err error) {
	err = lineDecoder().decode(data, withoutTag, &request)
	ofTests := request
	ofTests.Request = sandpit.Request{}
	return request, !reflect.ValueOf(ofTests).IsZero(), err
}

// TagField is the member of a request that is the caller's own.
const TagField = "tag"

// maxTagBytes bounds what one request adds to a server's audit log. A batch reads its tags itself, and has no limit.
const maxTagBytes = 64 << 10

// withoutTag is jsonscan.Members for a line of a batch. In a line with a tag, the last of a repeated field counts.
func withoutTag(object []byte) (map[string]json.RawMessage, error) {
	members := maps.Collect(jsonscan.EachMember(object))
	if members[TagField] == nil {
		return jsonscan.Members(object)
	}
	delete(members, TagField)
	return members, nil
}

func isAbsent(value json.RawMessage) bool {
	return string(value) == "null" || string(value) == `""` || string(value) == "0"
}

type strictDecoder struct{ Schema }

func newStrictDecoder(request Schema) *strictDecoder {
	slices.SortFunc(request.Properties, func(a, b Property) int { return strings.Compare(a.Name, b.Name) })
	return &strictDecoder{request}
}

func (d *strictDecoder) decode(data []byte, split func([]byte) (map[string]json.RawMessage, error), target any) error {
	object, err := requestObject(data)
	if err != nil {
		return err
	}
	members, err := split(object)
	if err = cmp.Or(err, d.checkKnown(members)); err != nil {
		d.adviseOnTestFields(err)
		return invalid("%v", err)
	}
	request := reflect.ValueOf(target).Elem()
	for i := range d.Properties {
		property := &d.Properties[i]
		if value := members[property.Name]; value != nil {
			if err := property.decodeStrict(value, fieldOf(request, property.Name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// requestObject returns data as a valid JSON object in UTF-8 that is safe to decode.
func requestObject(data []byte) ([]byte, error) {
	if len(data) > engine.MaxRequestBytes {
		return nil, engine.RequestTooLarge()
	}
	data, err := text.DecodeBytes(data)
	if err != nil {
		return nil, invalid("the request is not JSON text: %v", err)
	}
	// The JSON decoder would silently put U+FFFD in the program.
	if !utf8.Valid(data) {
		return nil, invalid("the request is not UTF-8 text; save it as UTF-8")
	}
	if jsonscan.TooDeep(data, engine.MaxJSONDepth) {
		return nil, engine.Refuse(sandpit.ErrTooLarge, "the request's JSON is nested more than %d deep", engine.MaxJSONDepth)
	}
	if err := jsonscan.CheckValues(data, jsonscan.InRequest); err != nil {
		return nil, engine.Refuse(sandpit.ErrTooLarge, "%v", err)
	}
	if err := jsonscan.CheckSyntax(data); err != nil {
		return nil, invalid("the request is not valid JSON: %v", err)
	}
	if data = bytes.TrimSpace(data); data[0] != '{' {
		return nil, invalid("the request must be a JSON object with language and code")
	}
	return data, nil
}

func (p *Property) decodeStrict(value json.RawMessage, target reflect.Value) error {
	if p.Name == TagField {
		if len(value) > maxTagBytes {
			return engine.Refuse(sandpit.ErrTooLarge, "tag is larger than %d KiB", maxTagBytes>>10)
		}
		target.SetBytes(value)
		return nil
	}
	if !p.Open {
		value = wholeNumber(value)
	}
	if isAbsent(value) && (p.Type != "number" || string(value) != "0") {
		return nil
	}
	if err := p.checkItems(value); err != nil {
		return err
	}
	if p.Type == "object" && !p.Open && value[0] == '{' {
		if err := p.checkObject(value); err != nil {
			return invalid("%s: %v", p.Name, err)
		}
	}
	if p.Open {
		target.SetBytes(value)
		return nil
	}
	return fill(target, value, p.Name)
}

// fill is json.Unmarshal that decodes strings where they lie. The keys of value's objects have been checked.
func fill(target reflect.Value, value json.RawMessage, path string) error {
	if string(value) == "null" {
		return nil
	}
	switch target = allocated(target); {
	case target.Kind() == reflect.String && value[0] == '"':
		target.SetString(jsonscan.TakeString(value))
	case target.Kind() == reflect.Slice && value[0] == '[':
		items := slices.Collect(jsonscan.EachItem(value))
		makeItems(target, len(items))
		for i, item := range items {
			if err := fill(target.Index(i), item, path); err != nil {
				return err
			}
		}
	case target.Kind() == reflect.Struct && value[0] == '{':
		for name, member := range jsonscan.EachMember(value) {
			if err := fill(fieldOf(target, name), member, path+"."+name); err != nil {
				return err
			}
		}
	default:
		err := json.Unmarshal(value, target.Addr().Interface())
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return invalid("%s cannot be a JSON %.40s; it must be %s", path, wrong.Value, jsonType(wrong.Type))
		} else if err != nil {
			return invalid("%s: %.100s", path, strings.TrimPrefix(err.Error(), "json: "))
		}
	}
	return nil
}

// checkItems refuses what fill does not look for in a list: an item that is null, and a key that is unknown or repeated.
func (p *Property) checkItems(list json.RawMessage) error {
	if p.Open || !bytes.HasPrefix(list, []byte("[")) {
		return nil
	}
	items := slices.Collect(jsonscan.EachItem(list))
	if p.MaxItems > 0 && len(items) > p.MaxItems {
		return engine.TooMany(p.Name, p.MaxItems)
	}
	ofObjects := p.Items != nil && p.Items.Type == "object"
	for i, item := range items {
		if string(item) == "null" {
			return invalid("%s[%d] cannot be null", p.Name, i)
		}
		if ofObjects && item[0] == '{' {
			if err := p.Items.checkObject(item); err != nil {
				return invalid("%s[%d]: %v", p.Name, i, err)
			}
		}
	}
	return nil
}

func (s *Schema) checkObject(object json.RawMessage) error {
	members, err := s.knownMembers(object)
	for _, property := range s.Properties {
		if err == nil && property.Type == "array" {
			err = property.checkItems(members[property.Name])
		} else if err == nil && property.holdsJSON {
			err = property.checkJSONText(members)
		}
	}
	return err
}

// wholeNumber rewrites 1000.0 and 1e3, which pandas and other writers of floats give, as 1000.
func wholeNumber(value json.RawMessage) json.RawMessage {
	if len(value) > 32 {
		return value
	}
	number, err := strconv.ParseFloat(string(value), 64)
	if err != nil || number != math.Trunc(number) || math.Abs(number) > maxExact {
		return value
	}
	return strconv.AppendInt(nil, int64(number), 10)
}

func jsonType(goType reflect.Type) string {
	return map[reflect.Kind]string{
		reflect.String: "a string", reflect.Int: "an integer", reflect.Int64: "an integer",
		reflect.Float64: "a number", reflect.Bool: "true or false", reflect.Slice: "an array", reflect.Struct: "an object",
	}[goType.Kind()]
}

func invalid(format string, args ...any) error {
	return engine.Refuse(sandpit.ErrInvalid, format, args...)
}
