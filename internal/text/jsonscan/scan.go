// Package jsonscan inspects JSON text without decoding or copying it.
//
// TooDeep, CheckValues and IDFinder guard the decoders, so they take text that is
// broken, huge or in pieces, in constant memory. The libraries' tokenizers stop
// at the first error and keep a stack as deep as the text.
package jsonscan

// closingQuote returns the index of the quote that ends the string whose text is at i. If data
// ends first it returns len(data), or one more when the last byte escapes the next.
func closingQuote[T ~string | ~[]byte](data T, i int) int {
	for ; i < len(data) && data[i] != '"'; i++ {
		if data[i] == '\\' {
			i++
		}
	}
	return i
}
