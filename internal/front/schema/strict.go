package schema

import (
	"bytes"
	"encoding/json"
	"errors"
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
	runDecoder = sync.OnceValue(func() *strictDecoder { return newStrictDecoder[sandpit.Request](Request(sandpit.Policy{})) })
	// A test's session is let through, so that the Runner says why it can have none.
	testDecoder = sync.OnceValue(func() *strictDecoder {
		return newStrictDecoder[sandpit.TestRequest](request(sandpit.Policy{}, runsOnly, testsOnly).withoutFileNames())
	})
	lineDecoder = sync.OnceValue(func() *strictDecoder {
		return newStrictDecoder[sandpit.TestRequest](request(sandpit.Policy{}, runsOnly, testsOnly))
	})
)

// DecodeRequest reads a Request in strict mode. An unknown or repeated field is refused,
// and a top-level field that is null, "" or 0 counts as absent, except a tolerance of 0.
func DecodeRequest(data []byte) (request sandpit.Request, err error) {
	err = runDecoder().decode(data, &request)
	return request, err
}

// DecodeTestRequest is DecodeRequest for a TestRequest.
func DecodeTestRequest(data []byte) (request sandpit.TestRequest, err error) {
	err = testDecoder().decode(data, &request)
	return request, err
}

// DecodeLine is DecodeRequest for a line of a batch, which may name files. It is a test if it sets any field of tests.
func DecodeLine(data []byte) (request sandpit.TestRequest, isTest bool, err error) {
	err = lineDecoder().decode(data, &request)
	ofTests := request
	ofTests.Request = sandpit.Request{}
	return request, !reflect.ValueOf(ofTests).IsZero(), err
}

func isAbsent(value json.RawMessage) bool {
	return string(value) == "null" || string(value) == `""` || string(value) == "0"
}

// A strictDecoder decodes each field where it lies in the text, so that a large request is not copied.
type strictDecoder struct {
	Schema
	// index locates the struct's field for each JSON tag.
	index map[string][]int
}

func newStrictDecoder[T any](request Schema) *strictDecoder {
	d := &strictDecoder{request, map[string][]int{}}
	slices.SortFunc(d.Properties, func(a, b Property) int { return strings.Compare(a.Name, b.Name) })
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		d.index[name] = field.Index
	}
	return d
}

func (d *strictDecoder) decode(data []byte, target any) error {
	object, err := requestObject(data)
	if err != nil {
		return err
	}
	members, err := d.knownMembers(object)
	if err != nil {
		d.adviseOnTestFields(err)
		return invalid("%v", err)
	}
	request := reflect.ValueOf(target).Elem()
	for i := range d.Properties {
		property := &d.Properties[i]
		if value := members[property.Name]; value != nil {
			if err := property.decodeStrict(value, request.FieldByIndex(d.index[property.Name]).Addr().Interface()); err != nil {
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
	// Decoding copies the request, and one that begins like this has no byte order mark.
	if !bytes.HasPrefix(data, []byte("{")) {
		decoded, err := text.Decode(data)
		if err != nil {
			return nil, invalid("the request is not JSON text: %v", err)
		}
		data = []byte(decoded)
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

func (p *Property) decodeStrict(value json.RawMessage, target any) error {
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
	err := json.Unmarshal(value, target)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		path := strings.TrimSuffix(p.Name+"."+wrong.Field, ".")
		return invalid("%s cannot be a JSON %.40s; it must be %s", path, wrong.Value, jsonType(wrong.Type))
	} else if err != nil {
		return invalid("%s: %.100s", p.Name, strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

// checkItems refuses what encoding/json would let pass in a list: it takes null for an empty item, drops
// unknown keys, and lets the last of two keys win, in any letter case. Wrong types it finds by itself.
func (p *Property) checkItems(list json.RawMessage) error {
	if p.Open || !bytes.HasPrefix(list, []byte("[")) {
		return nil
	}
	items, err := jsonscan.Items(list)
	if err != nil {
		return invalid("%s: %.100v", p.Name, err)
	}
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
