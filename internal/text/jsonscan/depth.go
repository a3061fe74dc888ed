package jsonscan

// TooDeep reports whether data, which need not be valid, is nested more than limit deep.
func TooDeep[T ~string | ~[]byte](data T, limit int) bool {
	depth := 0
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			i = closingQuote(data, i+1)
		case '[', '{':
			if depth++; depth > limit {
				return true
			}
		case ']', '}':
			depth--
		}
	}
	return false
}
