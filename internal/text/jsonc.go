package text

import (
	"bytes"
	"strings"
)

// PlainJSON removes the comments and trailing commas that files such as deno.jsonc may have.
func PlainJSON(content string) (plain []byte) {
	for content != "" {
		length := 1
		switch {
		case strings.HasPrefix(content, "//"):
			_, content, _ = strings.Cut(content, "\n")
			continue
		case strings.HasPrefix(content, "/*"):
			_, content, _ = strings.Cut(content[2:], "*/")
			continue
		case content[0] == '"':
			length = quotedLength(content)
		case content[0] == '}', content[0] == ']':
			plain = bytes.TrimSuffix(bytes.TrimSpace(plain), []byte(","))
		}
		plain, content = append(plain, content[:length]...), content[length:]
	}
	return plain
}

// quotedLength measures the string that content begins with.
func quotedLength(content string) int {
	for i := 1; i < len(content); i++ {
		switch content[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(content)
}
