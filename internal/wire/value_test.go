package wire

import (
	"reflect"
	"testing"

	"github.com/sandpit/sandpit/internal/confine"
)

// fill gives every field a value of its own, so that a new field of a kind that cannot travel fails the test.
func fill(v reflect.Value, next *int) {
	switch *next++; v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i), next)
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), next)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fill(v.Index(1), next)
	case reflect.Bool:
		v.SetBool(true)
	case reflect.String:
		v.SetString("\xff\x00" + string(rune(*next)))
	default:
		v.Set(reflect.ValueOf(-*next).Convert(v.Type()))
	}
}

func TestValuesArriveWholeOrNotAtAll(t *testing.T) {
	for _, value := range []any{new(confine.Plan), new(confine.Namespaces), new(Command), new(Path), new(Answer)} {
		fill(reflect.ValueOf(value).Elem(), new(int))
		empty := func() any { return reflect.New(reflect.TypeOf(value).Elem()).Interface() }
		payload, got := Encode(reflect.ValueOf(value).Elem().Interface()), empty()
		if err := Decode(payload, got); err != nil || !reflect.DeepEqual(got, value) {
			t.Errorf("sent %+v, got %+v, %v", value, got, err)
		}
		for size := range len(payload) {
			if Decode(payload[:size], empty()) == nil {
				t.Errorf("%T cut to %d bytes was accepted", value, size)
			}
		}
		if Decode(append(payload, 0), empty()) == nil {
			t.Errorf("%T with a byte too many was accepted", value)
		}
	}
}

func FuzzAnswer(f *testing.F) {
	f.Add(Encode(Answer{Error: "no", Code: -1, Files: []File{{"a", 1, true, &Attributes{Link: "b", Modified: -1}}, {}}}))
	f.Add([]byte{0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 0xff, 0xff, 0x7f})
	f.Fuzz(func(t *testing.T, payload []byte) {
		var answer, again Answer
		err := Decode(payload, &answer)
		if len(answer.Files) > len(payload) {
			t.Fatalf("%d bytes made %d files", len(payload), len(answer.Files))
		}
		if err == nil && (Decode(Encode(answer), &again) != nil || !reflect.DeepEqual(answer, again)) {
			t.Fatalf("%+v came back as %+v", answer, again)
		}
	})
}
