package distance_test

import (
	"fmt"
	"math/big"
	"testing"

	"github.com/genscore/genscore/internal/estimators/distance"
	et "github.com/genscore/genscore/internal/estimators/estimatortest"
)

// computeExactKID works with 1,024 bits, which hold the kernel of float64 rows of similar magnitude without rounding.
func computeExactKID(x, y [][]float64) float64 {
	newNumber := func(value float64) *big.Float { return big.NewFloat(value).SetPrec(1024) }
	computeMean := func(as, bs [][]float64, excludeDiagonal bool) *big.Float {
		sum, count, product := newNumber(0), 0.0, newNumber(0)
		for i, a := range as {
			for j, b := range bs {
				if excludeDiagonal && i == j {
					continue
				}
				base := newNumber(float64(len(a)))
				for column := range a {
					base.Add(base, product.Mul(big.NewFloat(a[column]), big.NewFloat(b[column])))
				}
				sum.Add(sum, product.Mul(product.Mul(base, base), base))
				count++
			}
		}
		return sum.Quo(sum, newNumber(count*float64(len(x[0])*len(x[0])*len(x[0]))))
	}
	total, cross := computeMean(x, x, true), computeMean(x, y, false)
	result, _ := total.Add(total, computeMean(y, y, true)).Sub(total, cross).Sub(total, cross).Float64()
	return result
}

func TestKIDMatchesExactArithmeticAtLargeKernelValues(t *testing.T) {
	for name, transform := range map[string]func(row, column int, value float64) float64{
		"offset 20":         func(_, _ int, v float64) float64 { return v + 20 },
		"offset 1e4":        func(_, _ int, v float64) float64 { return v + 1e4 },
		"offset 1e6":        func(_, _ int, v float64) float64 { return v + 1e6 },
		"offset 1e9":        func(_, _ int, v float64) float64 { return v + 1e9 },
		"one offset column": func(_, j int, v float64) float64 { return v + 1e8*float64(max(0, 1-j)) },
		"scale 1e8":         func(_, _ int, v float64) float64 { return v * 1e8 },
		"diverged row":      func(i, _ int, v float64) float64 { return v * (1 + 1e8*float64(max(0, 1-i))) },
		"constant":          func(_, _ int, _ float64) float64 { return 12345.678 },
	} {
		for _, dims := range []int{1, 5} {
			x, y := mapCells(et.DrawGaussian(1, 70, dims, 0), transform),
				mapCells(et.DrawGaussian(2, 40, dims, 0), transform)
			reply := et.Run(t, distance.KID(), et.Args{"real": x, "generated": y})
			et.AssertClose(t, fmt.Sprint(name, ", dims ", dims), reply.Number("distance"), computeExactKID(x, y), 1e-8)
		}
	}
}

// Far from the origin the kernel is linear in the rows' deviations, with a slope proportional to offset⁴.
func TestKIDStderrKeepsItsPrecisionAtLargeOffsets(t *testing.T) {
	computeRelativeStderr := func(offset float64) float64 {
		args := et.Args{"real": et.DrawGaussian(1, 100, 4, offset), "generated": et.DrawGaussian(2, 100, 4, offset)}
		return et.Run(t, distance.KID(), args).Number("stderr") / (offset * offset * offset * offset)
	}
	// An offset of 20 takes the plain kernel.
	et.AssertClose(t, "stderr at 1e7 over stderr at 20", computeRelativeStderr(1e7)/computeRelativeStderr(20), 1, 0.05)
}
