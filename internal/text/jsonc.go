package text

import (
	"bytes"
	"strings"
)

// PlainJSON removes the comments and trailing commas that files such as deno.jsonc may have. All else keeps its line.
func PlainJSON(content string) (plain []byte) {
	for content != "" {
		length := 1
		switch {
		case strings.HasPrefix(content, "//"):
			comment, _, _ := strings.Cut(content, "\n")
			content = content[len(comment):]
			continue
		case strings.HasPrefix(content, "/*"):
			comment, rest, _ := strings.Cut(content[2:], "*/")
			plain, content = append(plain, strings.Repeat("\n", strings.Count(comment, "\n"))...), rest
			continue
		case content[0] == '"':
			length = quotedLength(content)
		case content[0] == '}', content[0] == ']':
			if before := bytes.TrimRight(plain, " \t\r\n"); bytes.HasSuffix(before, []byte(",")) {
				before[len(before)-1] = ' '
			}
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
