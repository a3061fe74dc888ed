package jsonscan

import "encoding/json"

// CheckSyntax returns a *json.SyntaxError unless data is exactly one JSON value.
func CheckSyntax(data []byte) error {
	if json.Valid(data) {
		return nil
	}
	return json.Unmarshal(data, new(struct{}))
}
