package distance_test

import "math/big"

// bigFloat has 256 bits, which makes the reference's rounding error negligible.
type bigFloat struct{ *big.Float }

func newBigFloat(v float64) bigFloat {
	return bigFloat{Float: new(big.Float).SetPrec(256).SetFloat64(v)}
}
func (a bigFloat) add(b bigFloat) bigFloat {
	return bigFloat{Float: new(big.Float).Add(a.Float, b.Float)}
}
func (a bigFloat) subtract(b bigFloat) bigFloat {
	return bigFloat{Float: new(big.Float).Sub(a.Float, b.Float)}
}
func (a bigFloat) multiply(b bigFloat) bigFloat {
	return bigFloat{Float: new(big.Float).Mul(a.Float, b.Float)}
}
func (a bigFloat) divide(b bigFloat) bigFloat {
	return bigFloat{Float: new(big.Float).Quo(a.Float, b.Float)}
}
func (a bigFloat) sqrt() bigFloat           { return bigFloat{Float: new(big.Float).Sqrt(a.Float)} }
func (a bigFloat) isAtMost(b bigFloat) bool { return a.Cmp(b.Float) <= 0 }

func computeBigDot(x, y []bigFloat) bigFloat {
	sum := newBigFloat(0)
	for i := range x {
		sum = sum.add(x[i].multiply(y[i]))
	}
	return sum
}

// computeBigFactor returns the mean, and the centered rows divided by √(n−1).
func computeBigFactor(rows [][]float64) (mean []bigFloat, root [][]bigFloat) {
	for j := range rows[0] {
		sum := newBigFloat(0)
		for _, row := range rows {
			sum = sum.add(newBigFloat(row[j]))
		}
		mean = append(mean, sum.divide(newBigFloat(float64(len(rows)))))
	}
	root, divisor := make([][]bigFloat, len(rows)), newBigFloat(float64(len(rows)-1)).sqrt()
	for i, row := range rows {
		for j, v := range row {
			root[i] = append(root[i], newBigFloat(v).subtract(mean[j]).divide(divisor))
		}
	}
	return mean, root
}

// computeReferenceFrechet takes the singular values of XYᵀ by Jacobi rotations.
func computeReferenceFrechet(x, y [][]float64) (meanTerm, covarianceTerm float64) {
	meanX, rootX := computeBigFactor(x)
	meanY, rootY := computeBigFactor(y)
	traces, m := newBigFloat(0), make([][]bigFloat, len(x))
	for i, p := range rootX {
		traces = traces.add(computeBigDot(p, p))
		for _, q := range rootY {
			m[i] = append(m[i], computeBigDot(p, q))
		}
	}
	for _, q := range rootY {
		traces = traces.add(computeBigDot(q, q))
	}
	negligible := traces.multiply(traces).multiply(newBigFloat(1e-70))
	for rotated := true; rotated; {
		rotated = runJacobiSweep(m, negligible)
	}
	for _, row := range m {
		traces = traces.subtract(computeBigDot(row, row).sqrt().multiply(newBigFloat(2)))
	}
	for j := range meanX {
		meanX[j] = meanX[j].subtract(meanY[j])
	}
	meanTerm, _ = computeBigDot(meanX, meanX).Float64()
	covarianceTerm, _ = traces.Float64()
	return meanTerm, covarianceTerm
}

// runJacobiSweep orthogonalizes each pair of rows, and reports whether any needed a rotation.
func runJacobiSweep(m [][]bigFloat, negligible bigFloat) (rotated bool) {
	one := newBigFloat(1)
	for i, p := range m {
		for _, q := range m[:i] {
			pp, qq, pq := computeBigDot(p, p), computeBigDot(q, q), computeBigDot(p, q)
			if pp.isAtMost(negligible) || qq.isAtMost(negligible) ||
				pq.multiply(pq).isAtMost(pp.multiply(qq).multiply(newBigFloat(1e-40))) {
				continue
			}
			zeta := qq.subtract(pp).divide(pq.add(pq))
			hypotenuse := one.add(zeta.multiply(zeta)).sqrt()
			if zeta.Sign() < 0 {
				hypotenuse.Neg(hypotenuse.Float)
			}
			tangent := one.divide(zeta.add(hypotenuse))
			cosine := one.divide(one.add(tangent.multiply(tangent)).sqrt())
			sine := cosine.multiply(tangent)
			for k := range p {
				p[k], q[k] = cosine.multiply(p[k]).subtract(sine.multiply(q[k])),
					sine.multiply(p[k]).add(cosine.multiply(q[k]))
			}
			rotated = true
		}
	}
	return rotated
}
