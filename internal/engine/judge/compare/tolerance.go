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
	if rounding := 1e-14*(math.Abs(want)+allowed) + 1e-290; math.Abs(distance-allowed) > rounding {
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

// scaledMagnitude stops where no tolerance can tell one magnitude from the next, so that an exponent costs nothing.
func (n *number) scaledMagnitude(shift int64) int {
	return int(max(-2*maxDigits, min(n.magnitude()-shift, maxDigits)))
}

// float returns roughly n divided by ten to the shift.
func (n *number) float(shift int64) float64 {
	const most = 18 // digits in an int64
	leading := n.digits[:min(len(n.digits), most)]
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
