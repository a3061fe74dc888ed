package judge0

import (
	"encoding/base64"
	"slices"
)

// encode64 is base64 as Ruby writes it: lines of 60 characters, each ended by a newline.
func encode64(data []byte) string {
	const bytesPerLine = 45
	encoded := make([]byte, 0, base64.StdEncoding.EncodedLen(len(data))+len(data)/bytesPerLine+1)
	for line := range slices.Chunk(data, bytesPerLine) {
		encoded = append(base64.StdEncoding.AppendEncode(encoded, line), '\n')
	}
	return string(encoded)
}

// decode64 is as lenient as Ruby's: it passes over what is not in the alphabet, and ends at the first padding.
func decode64(encoded string) string {
	digits := make([]byte, 0, len(encoded))
	for _, c := range []byte(encoded) {
		if c == '=' && len(digits)%4 >= 2 {
			break
		}
		if 'A' <= c && c <= 'Z' || 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || c == '+' || c == '/' {
			digits = append(digits, c)
		}
	}
	if len(digits)%4 == 1 {
		digits = digits[:len(digits)-1]
	}
	data, _ := base64.RawStdEncoding.AppendDecode(nil, digits) // Only whole groups of the alphabet are left.
	return string(data)
}
