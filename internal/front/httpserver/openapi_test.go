package httpserver_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/sandpit/sandpit"
	"github.com/sandpit/sandpit/internal/front/httpserver"
	"github.com/sandpit/sandpit/internal/front/schema"
)

// description has its references pointed at $defs, where a JSON Schema validator looks.
var description = sync.OnceValue(func() (d object) {
	data, _ := os.ReadFile("openapi.json")
	_ = json.Unmarshal([]byte(strings.ReplaceAll(string(data), "#/components/schemas/", "#/$defs/")), &d)
	return d
})

func at(o object, keys ...string) object {
	for _, key := range keys {
		o, _ = o[key].(object)
	}
	return o
}

// resolvers holds, for each schema's text, a function that resolves it once. That takes far longer than a request.
var resolvers sync.Map

func resolve(schema object) (*jsonschema.Resolved, error) {
	key, _ := json.Marshal(schema)
	resolver, _ := resolvers.LoadOrStore(string(key), sync.OnceValues(func() (*jsonschema.Resolved, error) {
		data, _ := json.Marshal(object{"$defs": at(description(), "components", "schemas"), "allOf": []any{schema}})
		var root jsonschema.Schema
		if err := json.Unmarshal(data, &root); err != nil {
			return nil, err
		}
		return root.Resolve(nil)
	}))
	return resolver.(func() (*jsonschema.Resolved, error))()
}

func conforms(schema object, text []byte) error {
	var value any
	resolved, err := resolve(schema)
	if err := errors.Join(err, json.Unmarshal(text, &value)); err != nil {
		return err
	}
	return resolved.Validate(value)
}

// describes checks an exchange on a described route. Every test's requests pass through it.
func describes(method, route string, body any, r reply) error {
	operation := at(description(), "paths", route, strings.ToLower(method))
	if operation == nil {
		operation = at(description(), "paths", path.Dir(route)+"/{id}", strings.ToLower(method))
	}
	if operation == nil {
		return nil
	}
	response := at(operation, "responses", strconv.Itoa(r.code))
	if ref, ok := response["$ref"].(string); ok {
		response = at(description(), "components", "responses", path.Base(ref))
	}
	if response == nil {
		return errors.New("the status is not listed")
	}
	for name := range at(response, "headers") {
		if r.header.Get(name) == "" {
			return fmt.Errorf("no %s header", name)
		}
	}
	if fields, ok := body.(object); ok && r.code == 200 {
		sent, _ := json.Marshal(fields)
		if err := conforms(at(operation, "requestBody", "content", "application/json", "schema"), sent); err != nil {
			return fmt.Errorf("the accepted request: %w", err)
		}
	}
	if schema := at(response, "content", "application/json", "schema"); schema != nil && !strings.HasPrefix(r.header.Get("Content-Type"), "text/event-stream") {
		return conforms(schema, []byte(r.body))
	}
	return nil
}

func TestOpenAPIHasExactlyTheFieldsOfTheTypes(t *testing.T) {
	for name, value := range (object{
		"RunRequest": sandpit.Request{}, "TestRequest": sandpit.TestRequest{}, "File": sandpit.File{}, "Case": sandpit.Case{}, "Program": sandpit.Program{},
		"Result": sandpit.Result{}, "TestResult": sandpit.TestResult{}, "FileInfo": sandpit.FileInfo{}, "Language": sandpit.LanguageInfo{},
		"Session": sandpit.SessionInfo{},
	}) {
		var fields []string
		for _, field := range reflect.VisibleFields(reflect.TypeOf(value)) {
			tag, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			batchOnly := slices.Contains([]string{"stdin_file", "expected_file", "source"}, tag)
			if tag != "" && tag != "-" && !batchOnly && name+"."+tag != "TestRequest.session" {
				fields = append(fields, tag)
			}
		}
		slices.Sort(fields)
		described := slices.Sorted(maps.Keys(at(description(), "components", "schemas", name, "properties")))
		if diff := cmp.Diff(fields, described); diff != "" {
			t.Errorf("%s (-type +description):\n%s", name, diff)
		}
	}
}

func TestOpenAPIAgreesWithTheTableOfRequestFields(t *testing.T) {
	var compare func(name string, want schema.Schema, got object)
	compare = func(name string, want schema.Schema, got object) {
		if ref, ok := got["$ref"].(string); ok {
			got = at(description(), "components", "schemas", path.Base(ref))
		}
		var described struct {
			Type           string
			Enum, Required []string
			MaxItems       int
			Properties     map[string]object
		}
		data, _ := json.Marshal(got)
		if err := json.Unmarshal(data, &described); err != nil {
			t.Fatal(err)
		}
		if slices.Contains(want.Required, "content") {
			want.Required = []string{"path"} // a tool's schema does not list the upload that can take its place
		}
		if want.Open {
			want.Type = "" // strict mode takes any value
		}
		if diff := cmp.Diff(
			[]any{want.Type, want.Enum, want.Required, want.MaxItems, len(want.Properties)},
			[]any{described.Type, described.Enum, described.Required, described.MaxItems, len(described.Properties)},
		); diff != "" {
			t.Errorf("%s (-table +description):\n%s", name, diff)
		}
		for _, property := range want.Properties {
			compare(name+"."+property.Name, property.Schema, described.Properties[property.Name])
		}
		if want.Items != nil {
			compare(name+"[]", *want.Items, at(got, "items"))
		}
	}
	for name, ofMCP := range map[string]schema.Schema{
		"RunRequest": schema.Request(sandpit.Policy{}), "TestRequest": schema.TestRequest(sandpit.Policy{}),
	} {
		ofMCP.Properties = append(ofMCP.Properties, schema.Field(schema.TagField, "", ""))
		compare(name, ofMCP, object{"$ref": name})
	}
}

func TestOpenAPIHasExactlyTheRoutesAndTheirNeedOfAToken(t *testing.T) {
	s := start(t, sandpit.Policy{}, httpserver.Options{Token: "secret"})
	var guarded []string
	for route := range at(description(), "paths") {
		for method := range at(description(), "paths", route) {
			want := 200
			if _, open := at(description(), "paths", route, method)["security"]; !open {
				want, guarded = 401, append(guarded, strings.ToUpper(method)+" "+route)
			}
			s.expect(want, "", strings.ToUpper(method), strings.ReplaceAll(route, "{id}", "x"), nil)
		}
	}
	served := s.GuardedRoutes()
	guarded = append(guarded, "POST /mcp")
	slices.Sort(served)
	slices.Sort(guarded)
	if diff := cmp.Diff(served, guarded); diff != "" {
		t.Errorf("(-served +described):\n%s", diff)
	}
}
