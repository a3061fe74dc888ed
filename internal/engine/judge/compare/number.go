package compare

import (
	"crypto/sha256"
	"hash"
)

const (
	// maxDigits is how many significant digits are held. Later ones are far below the smallest tolerance, so they
	// count only for equality, through a hash.
	maxDigits = 400
	// maxExponent keeps sums of exponents from overflowing. Text with a larger one is no number.
	maxExponent = 1e17
)

// A numberState is how far text has come through [+-]? (D+ [.] D* | . D+) ([eE] [+-]? D+)?.
type numberState uint8

const (
	atStart numberState = iota
	afterSign
	inInteger
	afterBarePoint
	inFraction
	afterE
	afterExponentSign
	inExponent
	notNumber
)

// A number is decimal text of any length, read in pieces. Its value is 0.digits times ten to the magnitude.
type number struct {
	state                      numberState
	negative, negativeExponent bool
	// digits has no zero at either end. Zeros wait in zeros until another digit follows them.
	digits []byte
	zeros  int64
	// excess hashes the digits after maxDigits.
	excess hash.Hash
	// point is the magnitude that the text has without its exponent.
	point, exponent int64
}

func (n *number) reset() { *n = number{digits: n.digits[:0]} }

func (n *number) valid() bool {
	return n.state == inInteger || n.state == inFraction || n.state == inExponent
}

func (n *number) magnitude() int64 {
	switch {
	case len(n.digits) == 0:
		return 0
	case n.negativeExponent:
		return n.point - n.exponent
	}
	return n.point + n.exponent
}

func (n *number) add(p []byte) {
	for len(p) > 0 && n.state != notNumber {
		run := 0
		for run < len(p) && p[run]-'0' <= 9 {
			run++
		}
		switch {
		case run == 0:
			n.addMark(p[0])
			run = 1
		case n.state >= afterE:
			n.addExponent(p[:run])
		default:
			n.addDigits(p[:run])
		}
		p = p[run:]
	}
}

func (n *number) addMark(b byte) {
	isSign := b == '+' || b == '-'
	switch {
	case b == '.' && n.state == inInteger:
		n.state = inFraction
	case b == '.' && n.state < inInteger:
		n.state = afterBarePoint
	case isSign && n.state == atStart:
		n.state, n.negative = afterSign, b == '-'
	case isSign && n.state == afterE:
		n.state, n.negativeExponent = afterExponentSign, b == '-'
	case lower(b) == 'e' && (n.state == inInteger || n.state == inFraction):
		n.state = afterE
	default:
		n.state = notNumber
	}
}

func (n *number) addExponent(run []byte) {
	n.state = inExponent
	for _, digit := range run {
		if n.exponent = 10*n.exponent + int64(digit-'0'); n.exponent > maxExponent {
			n.state = notNumber
			return
		}
	}
}

func (n *number) addDigits(run []byte) {
	if n.state <= inInteger {
		n.state, n.point = inInteger, n.point+int64(len(run))
	} else {
		n.state = inFraction
	}
	for len(n.digits) == 0 && len(run) > 0 && run[0] == '0' {
		run, n.point = run[1:], n.point-1
	}
	end := len(run)
	for end > 0 && run[end-1] == '0' {
		end--
	}
	if end > 0 {
		for n.zeros > 0 {
			some := min(n.zeros, int64(len(zeroDigits)))
			n.keep(zeroDigits[:some])
			n.zeros -= some
		}
		n.keep(run[:end])
	}
	n.zeros += int64(len(run) - end)
}

var zeroDigits = []byte("0000000000000000000000000000000000000000000000000000000000000000")

func (n *number) keep(digits []byte) {
	if room := maxDigits - len(n.digits); len(digits) > room {
		if n.excess == nil {
			n.excess = sha256.New()
		}
		n.excess.Write(digits[room:])
		digits = digits[:room]
	}
	n.digits = append(n.digits, digits...)
}
