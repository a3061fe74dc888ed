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
	for decoder, request := range map[*strictDecoder]any{runDecoder(): sandpit.Request{}, testDecoder(): sandpit.TestRequest{}} {
		if tags := slices.Sorted(slices.Values(jsonTags(request))); !slices.Equal(tags, decoder.names) {
			t.Errorf("%T has %q, and the table has %q", request, tags, decoder.names)
		}
	}
}

func TestTheTableHasExactlyTheFieldsOfAFileAndOfACase(t *testing.T) {
	all := TestRequest(sandpit.Policy{}).Properties
	for list, item := range map[string]any{"files": sandpit.File{}, "cases": sandpit.Case{}} {
		listed := all[slices.Index(all.names(), list)].Items.Properties.names()
		if tags := jsonTags(item); !slices.Equal(tags, listed) {
			t.Errorf("%s have %q, and the table has %q", list, tags, listed)
		}
	}
}
