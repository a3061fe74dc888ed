package golang

import (
	"go/scanner"
	"go/token"
	"strconv"
)

// fileHeader is what precedes a Go file's declarations.
type fileHeader struct {
	name    string
	imports []string
	// whole says that it was read to its end without a surprise.
	whole bool
}

// scanHeader reads a file's head as a flat run of tokens. It does not parse, so no
// input can exhaust the stack, and a wrong guess costs only time.
func scanHeader(source []byte) (head fileHeader) {
	const longestHead = 64 << 10
	cut := len(source) > longestHead
	source = source[:min(len(source), longestHead)]
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(source)), source, nil, 0)
	for previous := token.ILLEGAL; ; {
		_, kind, text := s.Scan()
		switch kind {
		case token.IDENT:
			if previous == token.PACKAGE {
				head.name = text
			}
		case token.STRING:
			path, _ := strconv.Unquote(text)
			head.imports = append(head.imports, path)
		case token.PACKAGE, token.IMPORT, token.LPAREN, token.RPAREN, token.PERIOD, token.SEMICOLON:
		case token.FUNC, token.TYPE, token.VAR, token.CONST, token.EOF:
			head.whole = s.ErrorCount == 0 && (kind != token.EOF || !cut)
			return head
		default:
			return head
		}
		previous = kind
	}
}
