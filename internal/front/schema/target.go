package schema

import (
	"reflect"
	"strings"
	"sync"
)

// Both modes fill their target by reflection, so that a long string can stay where it lies in the request.

// fieldIndexes maps a struct's type to the place of the field for each JSON tag.
var fieldIndexes sync.Map

// fieldOf returns the struct's field that has name as its JSON tag.
func fieldOf(object reflect.Value, name string) reflect.Value {
	indexes, known := fieldIndexes.Load(object.Type())
	if !known {
		byTag := map[string][]int{}
		for _, field := range reflect.VisibleFields(object.Type()) {
			tag, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			byTag[tag] = field.Index
		}
		indexes, _ = fieldIndexes.LoadOrStore(object.Type(), byTag)
	}
	return object.FieldByIndex(indexes.(map[string][]int)[name])
}

// allocated returns target or, for a pointer, a new value that it now points to.
func allocated(target reflect.Value) reflect.Value {
	if target.Kind() != reflect.Pointer {
		return target
	}
	target.Set(reflect.New(target.Type().Elem()))
	return target.Elem()
}

// makeItems gives a slice that many zero items.
func makeItems(slice reflect.Value, count int) {
	slice.Set(reflect.MakeSlice(slice.Type(), count, count))
}
