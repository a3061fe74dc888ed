package schema

import (
	"encoding/json"
	"fmt"
)

// jsonText returns a property that is a string which holds JSON.
func jsonText(name, description string) Property {
	return Property{name, Schema{Type: "string", Description: description, holdsJSON: true}}
}

// isMeant reports whether null or "" may be p's value. To take it as absent would make a case pass whatever it returns.
func (p *Property) isMeant(members map[string]json.RawMessage) bool {
	beside := members[p.meantBeside]
	return p.meantBeside != "" && members[p.Name] != nil && beside != nil && !isAbsent(beside)
}

// checkNotEmpty is for a jsonText property in either mode.
func (p *Property) checkNotEmpty(members map[string]json.RawMessage) error {
	if string(members[p.Name]) == `""` && p.isMeant(members) {
		return fmt.Errorf(`%s is empty, which is not JSON; write "\"\"" for an empty string, or leave it out`, p.Name)
	}
	return nil
}

// checkJSONText refuses a bare value in strict mode. A program that writes
// those also writes "12" for a string, which would be read as a number.
func (p *Property) checkJSONText(members map[string]json.RawMessage) error {
	value := members[p.Name]
	if value == nil || value[0] == '"' || string(value) == "null" && !p.isMeant(members) {
		return p.checkNotEmpty(members)
	}
	if len(value) > 60 {
		value = []byte(`["a", 1]`)
	}
	return fmt.Errorf("%s must be a string that holds JSON, as json.dumps or JSON.stringify makes: write %s as %q",
		p.Name, value, value)
}
