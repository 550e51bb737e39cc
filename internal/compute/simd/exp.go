package simd

import (
	"math"
	"unsafe"
)

// expStep is the number of values that the exp kernel takes at a time.
const expStep = 8

// expTable holds each constant of the assembly's exp eight times over.
var expTable = func() []float64 {
	const ln2High = 0x1.62e42feep-1 // Short, so that its multiples are exact.
	constants := []float64{-1023 * math.Ln2, math.Log2E, 0x1.8p52 + 1023, ln2High, math.Ln2 - ln2High}
	for term, factorial := 0.0, 1.0; term <= 13; term++ {
		factorial *= max(1, term)
		constants = append(constants, 1/factorial)
	}
	return broadcastConstants(constants...)
}()

func broadcastConstants(constants ...float64) (table []float64) {
	for _, constant := range constants {
		for range 8 {
			table = append(table, constant)
		}
	}
	return table
}

// Exp sets dst[i] to e^x[i], within a few units in the last place, for x[i] from
// −∞ to 709. Results under 1e-307 may come out as 0. dst may be x.
func (s *Implementation) Exp(dst, x []float64) {
	dst = dst[:len(x)]
	n := len(x) / expStep * expStep
	if n > 0 {
		s.exp(dst[:n], &x[0], &expTable[0])
	}
	if n < len(x) {
		expGo(dst[n:], &x[n], nil)
	}
}

func expGo(dst []float64, x, _ *float64) {
	for i, v := range unsafe.Slice(x, len(dst)) {
		dst[i] = math.Exp(v)
	}
}
