package schema

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sandpit/sandpit"
)

func jsonTags(value any) (tags []string) {
	for _, field := range reflect.VisibleFields(reflect.TypeOf(value)) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			tags = append(tags, name)
		}
	}
	return tags
}

func TestTheTableHasExactlyTheFieldsOfTheRequests(t *testing.T) {
	for _, c := range []struct {
		value any
		table Schema
	}{
		{sandpit.Request{}, request(sandpit.Policy{}, runsOnly, outsideMCP)},
		{sandpit.TestRequest{}, lineDecoder().Schema},
		{sandpit.File{}, file()},
		{sandpit.Case{}, testCase()},
		{sandpit.Program{}, program("checker", "").Schema},
	} {
		tags, listed := slices.Sorted(slices.Values(jsonTags(c.value))), slices.Sorted(slices.Values(c.table.Properties.names()))
		if !slices.Equal(tags, listed) {
			t.Errorf("%T has %q, and the table has %q", c.value, tags, listed)
		}
	}
}
