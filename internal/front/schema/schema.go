// Package schema describes requests and decodes them. The table in fields.go lists a
// request's fields; it makes the MCP tools' schemas, and drives decoding in two modes:
//
//   - strict, for HTTP and batch, where a program wrote the request: a wrong type or an unknown key is refused.
//   - lenient, for MCP, where a model wrote it: what is unambiguous is converted, and a harmless key is ignored.
//
// The other MCP tools describe their own arguments with Object, and decode them in lenient mode.
package schema

import (
	"encoding/json"
	"fmt"
	"slices"
)

// Schema is the part of JSON Schema that every client and model understands:
// one type a property, and no reference, union or default.
type Schema struct {
	// Type is empty for any JSON value.
	Type        string     `json:"type,omitempty"`
	Description string     `json:"description,omitempty"`
	Enum        []string   `json:"enum,omitempty"`
	Items       *Schema    `json:"items,omitempty"`
	Properties  Properties `json:"properties,omitzero"`
	Required    []string   `json:"required,omitempty"`
	// Open lets an object have any keys. Some clients assume the opposite unless told.
	Open bool `json:"additionalProperties,omitempty"`
	// MaxItems bounds a list in strict mode, since decoding turns each three-byte "{}," into a whole struct.
	MaxItems int `json:"-"`
	// Misplaced has the keys that an object lacks and must not ignore, each with what to do instead.
	Misplaced map[string]string `json:"-"`

	// fileFor is set for the name of a file on the host. It is the field whose place the file takes.
	fileFor string
	// uploadFor is the same for the id of an upload. Few callers have one, so a tool's schema does not list it.
	uploadFor string
	// holdsJSON marks a string that stands for any JSON value, for which a flat schema has no type.
	holdsJSON bool
	// hasZero marks an integer whose 0 differs from its absence.
	hasZero bool
	// meantBeside names the field beside which null or "" may be meant as this one's value, and not as its absence.
	meantBeside string
}

// Property is one named member of an object.
type Property struct {
	Name string
	Schema
}

// Properties keep their order, since a model writes its arguments in the order that it read.
type Properties []Property

func (p Properties) names() []string {
	names := make([]string, len(p))
	for i := range p {
		names[i] = p[i].Name
	}
	return names
}

// MarshalJSON writes an object.
func (p Properties) MarshalJSON() ([]byte, error) {
	data := []byte{'{'}
	for _, property := range p {
		if property.uploadFor != "" {
			continue
		}
		schema, err := json.Marshal(property.Schema)
		if err != nil {
			return nil, err
		}
		if len(data) > 1 {
			data = append(data, ',')
		}
		data = fmt.Appendf(data, "%q:%s", property.Name, schema)
	}
	return append(data, '}'), nil
}

// Object returns the schema of an object with these properties.
func Object(required []string, properties ...Property) Schema {
	return Schema{Type: "object", Required: required, Properties: append(Properties{}, properties...)}
}

// Field returns a property of a simple type.
func Field(name, jsonType, description string) Property {
	return Property{name, Schema{Type: jsonType, Description: description}}
}

// Array returns a property that is an array of items.
func Array(name string, items Schema, description string) Property {
	return Property{name, Schema{Type: "array", Description: description, Items: &items}}
}

// WithZero makes a 0 count as given. Its target is a pointer.
func (p Property) WithZero() Property {
	p.hasZero = true
	return p
}

func (p Property) atMost(items int) Property {
	p.MaxItems = items
	return p
}

// openObject returns a property whose value is passed on as it is. In strict mode that can be any JSON value.
func openObject(name, description string) Property {
	return Property{name, Schema{Type: "object", Description: description, Open: true}}
}

// fileName returns a property that only a line of a batch has.
func fileName(name, fileFor string) Property {
	return Property{name, Schema{Type: "string", fileFor: fileFor}}
}

func uploadID(name, uploadFor string) Property {
	return Property{name, Schema{Type: "string", uploadFor: uploadFor}}
}

// requires says whether an object with these members must have the one of that name.
func (s *Schema) requires(name string, members map[string]json.RawMessage) bool {
	isReplaced := func(p Property) bool {
		return p.uploadFor == name && members[p.Name] != nil && !isAbsent(members[p.Name])
	}
	return slices.Contains(s.Required, name) && !slices.ContainsFunc(s.Properties, isReplaced)
}

// withoutFileNames makes each fileName property misplaced, at any depth.
func (s Schema) withoutFileNames() Schema {
	if s.Items != nil {
		s.Items = new(s.Items.withoutFileNames())
	}
	if s.Properties == nil {
		return s
	}
	all := s.Properties
	s.Properties, s.Misplaced = Properties{}, map[string]string{}
	for _, p := range all {
		if p.fileFor == "" {
			s.Properties = append(s.Properties, Property{p.Name, p.withoutFileNames()})
		} else {
			s.Misplaced[p.Name] = fmt.Sprintf("%s works only in a file for sandpit batch; give the content itself as %q",
				p.Name, p.fileFor)
		}
	}
	return s
}

// Choice returns a property that is one of the strings in values.
func Choice(name string, values []string, description string) Property {
	return Property{name, Schema{Type: "string", Description: description, Enum: values}}
}
