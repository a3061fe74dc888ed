package compare

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"strconv"
)

// matches reports whether got may stand for the expected number n.
func (n *number) matches(got *number, tolerance float64) bool {
	switch {
	case !n.valid() || !got.valid():
		return false
	case n.equals(got):
		return true
	}
	return (n.state != inInteger || got.state != inInteger) && n.isNear(got, tolerance)
}

// remark explains a mismatch that the tolerance seems to allow, or returns "".
func (n *number) remark(got *number, tolerance float64) string {
	if n.state == inInteger && got.state == inInteger && n.isNear(got, tolerance) {
		return " (the tolerance does not apply to two integers)"
	}
	return ""
}

func (n *number) equals(other *number) bool {
	if !bytes.Equal(n.digits, other.digits) || n.magnitude() != other.magnitude() {
		return false
	}
	if n.excess == nil || other.excess == nil {
		return n.excess == other.excess && (n.negative == other.negative || len(n.digits) == 0)
	}
	return n.negative == other.negative && bytes.Equal(n.excess.Sum(nil), other.excess.Sum(nil))
}

// isNear reports whether |got - n| <= tolerance * max(1, |n|).
func (n *number) isNear(got *number, tolerance float64) bool {
	if !(tolerance > 0) {
		return false
	}
	// Dividing both by a power of ten that leaves n at 1 or more changes nothing, and keeps n from overflowing.
	shift := max(0, n.magnitude()-1)
	want, have := n.float(shift), got.float(shift)
	distance, allowed := math.Abs(have-want), tolerance*max(1, math.Abs(want))
	if math.Abs(distance-allowed) > rounding(want, allowed) {
		return distance < allowed
	}
	// Floating point cannot tell: in it, 1.1 is further than 0.1 from 1.0.
	exactAllowed, finite := new(big.Rat).SetString(strconv.FormatFloat(tolerance, 'e', -1, 64))
	if !finite {
		return true
	}
	exactWant, exactDistance := n.rational(shift), got.rational(shift)
	exactDistance.Sub(exactDistance, exactWant).Abs(exactDistance)
	if n.magnitude() > 0 {
		exactAllowed.Mul(exactAllowed, exactWant.Abs(exactWant))
	}
	return exactDistance.Cmp(exactAllowed) <= 0
}

// rounding is more than floating point can be off by in a distance from want that is close to allowed.
func rounding(want, allowed float64) float64 { return 1e-14*(math.Abs(want)+allowed) + 1e-290 }

// isWellWithin is the quick way to accept the usual pair of tokens. False leaves the question open.
func isWellWithin(wantText, gotText []byte, tolerance float64) bool {
	want, got := shortFraction(wantText), shortFraction(gotText)
	allowed := tolerance * max(1, math.Abs(want))
	return math.Abs(got-want) < allowed-rounding(want, allowed)
}

// shortFraction reads text such as -12.5 that has at most wordDigits digits, and gives NaN for any other.
func shortFraction(text []byte) float64 {
	sign := 1.0
	if len(text) > 0 && text[0] == '-' {
		sign, text = -1, text[1:]
	}
	var whole int64
	point := -1
	for i, b := range text {
		if b-'0' <= 9 {
			whole = 10*whole + int64(b-'0')
		} else if b == '.' && point < 0 {
			point = i
		} else {
			return math.NaN()
		}
	}
	if point < 1 || len(text)-1 > wordDigits {
		return math.NaN()
	}
	return sign * float64(whole) / math.Pow10(len(text)-1-point)
}

// wordDigits is how many decimal digits always fit in an int64.
const wordDigits = 18

// scaledMagnitude stops where no tolerance can tell one magnitude from the next, so that an exponent costs nothing.
func (n *number) scaledMagnitude(shift int64) int {
	return int(max(-2*maxDigits, min(n.magnitude()-shift, maxDigits)))
}

// float returns roughly n divided by ten to the shift.
func (n *number) float(shift int64) float64 {
	leading := n.digits[:min(len(n.digits), wordDigits)]
	var whole int64
	for _, digit := range leading {
		whole = 10*whole + int64(digit-'0')
	}
	if n.negative {
		whole = -whole
	}
	return float64(whole) * math.Pow10(n.scaledMagnitude(shift)-len(leading))
}

// rational returns n divided by ten to the shift.
func (n *number) rational(shift int64) *big.Rat {
	value, _ := new(big.Rat).SetString(fmt.Sprintf("0.%s0e%d", n.digits, n.scaledMagnitude(shift))) // well formed
	if n.negative {
		value.Neg(value)
	}
	return value
}
