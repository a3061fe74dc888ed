package text

import "unsafe"

// ViewString is string(data) without the copy, for what may be as large as a request. Nothing may change data afterwards.
func ViewString(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

// ViewBytes is []byte(text) without the copy. Nothing may change the result, though it may be appended to.
func ViewBytes(text string) []byte {
	if text == "" {
		return []byte{}
	}
	return unsafe.Slice(unsafe.StringData(text), len(text))
}
