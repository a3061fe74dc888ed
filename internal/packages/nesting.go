package packages

import "strings"

const (
	// maxNesting keeps the recursive TOML parser's stack small.
	maxNesting = 100
	// maxPathBytes bounds that parser's time and memory, as it keeps the whole path of every key.
	maxPathBytes = 128 << 20
	// pathPart is what each part of a path costs besides its text.
	pathPart = 16
)

// checkNesting refuses TOML that is too costly to parse. It follows only strings, comments and brackets.
func checkNesting(content string) error {
	// paths has the cost of the path of the current table, and of each open bracket in it.
	paths, key, total, inValue := []int{0}, 0, 0, false
	for i := 0; i < len(content); i++ {
		last := len(paths) - 1
		switch c := content[i]; c {
		case '#':
			comment, _, _ := strings.Cut(content[i:], "\n")
			i += len(comment) - 1
		case '"', '\'':
			length := stringLength(content[i:])
			i, key = i+length-1, key+length
		case '.', '=':
			key += pathPart
			total, inValue = total+paths[last]+key, inValue || c == '='
		case '[', '{':
			if !inValue {
				paths[last] = 0 // A table's header starts a new path.
			}
			paths, key = append(paths, paths[last]+key+pathPart), 0
			total += paths[last+1]
		case ']', '}':
			if paths = paths[:max(last, 1)]; !inValue {
				paths[0] = key + pathPart
			}
		case ',', '\n':
			key, inValue = 0, inValue && (last > 0 || c == ',')
		default:
			key++
		}
		if len(paths) > maxNesting || total > maxPathBytes {
			return BadSpec("it is too complex; list the packages in dependencies")
		}
	}
	return nil
}

// stringLength measures the TOML string that text begins with.
func stringLength(text string) int {
	quote, end := text[:1], text[:1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(text, triple) {
		end = triple
	}
	for i := len(end); i < len(text); i++ {
		switch {
		case text[i] == '\\' && quote == `"`:
			i++
		case !strings.HasPrefix(text[i:], end):
		case end == quote:
			return i + 1
		default:
			// A long string may end in quotes of its own.
			return len(text) - len(strings.TrimLeft(text[i:], quote))
		}
	}
	return len(text)
}
