// Package number parses decimal numbers.
package number

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"strings"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/formats/source"
)

// powerOfTen is 10^e, rounded down to mantissa × 2^(exponent − 64) with the top bit of mantissa set.
type powerOfTen struct {
	mantissa uint64
	exponent int
}

const maxExponent = 128

// powersOfTen has 10^e at index e + maxExponent.
var powersOfTen = func() (powers [2 * maxExponent]powerOfTen) {
	// The precision is enough for 10^maxExponent to be exact.
	power, one, ten := big.NewFloat(1).SetPrec(4*maxExponent), big.NewFloat(1), big.NewFloat(10)
	rounded := new(big.Float).SetPrec(64).SetMode(big.ToZero)
	convert := func(value *big.Float) (converted powerOfTen) {
		converted.exponent = value.MantExp(value)
		converted.mantissa, _ = value.SetMantExp(value, 64).Uint64()
		return converted
	}
	for e := range maxExponent {
		powers[maxExponent+e] = convert(rounded.Set(power))
		powers[maxExponent-e-1] = convert(rounded.Quo(one, power.Mul(power, ten)))
	}
	return powers
}()

var digitScales = [9]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}

// Scan parses a correctly rounded decimal number at text[i:], and returns the index after it. It accepts only the JSON
// grammar, with decimalMark for the point, and needs up to 8 bytes of lookahead. An end of 0 means that it declined;
// the text may still be a number for Parse.
func Scan(text []byte, i int, decimalMark byte) (value float64, end int) {
	if i >= len(text) {
		return 0, 0
	}
	var sign uint64
	if text[i] == '-' {
		sign = 1
	}
	i += int(sign)
	start := i
	var mantissa uint64
	for ; i < len(text) && text[i]-'0' <= 9; i++ {
		mantissa = mantissa*10 + uint64(text[i]-'0')
	}
	digits, exponent := i-start, 0
	if digits == 0 || digits > 15 || i == len(text) || digits > 1 && text[start] == '0' {
		return 0, 0
	}
	if text[i] == decimalMark {
		i++
		fractionStart := i
		for {
			if i+8 > len(text) {
				return 0, 0
			}
			// SWAR: the first n of eight bytes are digits, which are combined pairwise.
			word := binary.LittleEndian.Uint64(text[i:]) ^ 0x3030303030303030
			n := bits.TrailingZeros64((word+0x7676767676767676|word)&0x8080808080808080) >> 3
			if mantissa >= 1e11 && float64(mantissa)*float64(digitScales[n]) >= 1e19 {
				return 0, 0
			}
			word <<= uint(64 - 8*n)
			word = word * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
			word = word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
			mantissa = mantissa*digitScales[n] + word*(10000<<32+1)>>32
			if n < 8 {
				i += n
				break
			}
			i += 8
		}
		if exponent = fractionStart - i; exponent == 0 {
			return 0, 0
		}
	}
	if text[i]|0x20 == 'e' {
		var explicitExponent int
		if explicitExponent, i = scanExponent(text, i+1); i == 0 {
			return 0, 0
		}
		exponent += explicitExponent
	}
	if mantissa == 0 {
		return 0, i
	}
	if uint(exponent+maxExponent) >= uint(len(powersOfTen)) {
		return 0, 0
	}
	// The power was rounded down, so the true product lies in [high, high + 2).
	// That decides the rounding unless it is next to halfway (Eisel and Lemire's method).
	scale := powersOfTen[exponent+maxExponent]
	leadingZeros := bits.LeadingZeros64(mantissa)
	high, _ := bits.Mul64(mantissa<<(leadingZeros&63), scale.mantissa)
	discardedBits := 10 + high>>63
	half := uint64(1) << ((discardedBits - 1) & 63)
	if half-high&(2*half-1) <= 1 {
		return 0, 0
	}
	// The implicit leading bit adds one to the exponent field, as does a carry from rounding.
	exponentField := uint64(scale.exponent-leadingZeros+1074) + discardedBits
	rounded := (high>>((discardedBits-1)&63) + 1) >> 1
	return math.Float64frombits(sign<<63 | (exponentField<<52 + rounded)), i
}

// scanExponent reads a sign and up to four digits, or returns end 0.
func scanExponent(text []byte, i int) (exponent, end int) {
	if i+6 > len(text) {
		return 0, 0
	}
	isNegative := text[i] == '-'
	if isNegative || text[i] == '+' {
		i++
	}
	for end = i; text[end]-'0' <= 9; end++ {
		if end == i+4 {
			return 0, 0
		}
		exponent = exponent*10 + int(text[end]-'0')
	}
	if end == i {
		return 0, 0
	}
	if isNegative {
		exponent = -exponent
	}
	return exponent, end
}

// Parse parses all of text as a decimal number, NaN or an infinity. If a matrix cannot hold the value, it also returns
// the reason, for dataset.NewCellError.
func Parse(text []byte) (value float64, reason string, isNumber bool) {
	// ParseFloat allocates its errors, and accepts Go's hexadecimal literals and digit separators.
	if len(text) == 0 || strings.IndexByte("0123456789+-.iInN", text[0]) < 0 || bytes.ContainsAny(text, "xX_") {
		return 0, "", false
	}
	value, err := strconv.ParseFloat(string(text), 64)
	switch {
	case errors.Is(err, strconv.ErrRange):
		reason = "is " + source.QuoteExcerpt(text) + ", which overflows float64; rescale the values"
	case err != nil:
		return 0, "", false
	case math.IsNaN(value) || math.IsInf(value, 1):
		reason = dataset.DescribeNonFinite(value)
	case math.Abs(value) >= 1<<53 && !math.IsInf(value, -1) && !bytes.ContainsAny(text, ".eE"):
		// JavaScript and Go write large floats as their shortest digits, padded with zeros.
		digits := strings.TrimLeft(string(text), "+-0")
		magnitude := math.Abs(value)
		if digits != strconv.FormatFloat(magnitude, 'f', 0, 64) &&
			digits != strconv.FormatFloat(magnitude, 'f', -1, 64) {
			reason = InexactInteger
		}
	}
	return value, reason, true
}

// InexactInteger is the reason that Parse returns for an integer that float64 cannot represent.
const InexactInteger = "is an integer beyond 2^53 that float64 would round; " +
	"subtract an offset, or convert it to a float"

// IsExactInFloat64 reports whether n converts to float64 without rounding.
func IsExactInFloat64[T int64 | uint64](n T) bool {
	magnitude := uint64(n)
	if n < 0 {
		magnitude = -magnitude
	}
	return magnitude <= 1<<53 || magnitude/(magnitude&-magnitude) < 1<<53
}
