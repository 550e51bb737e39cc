package knn

import "github.com/genscore/genscore/internal/compute/simd"

// exactRefiner replaces distance intervals by exact distances, in batches of four, the width of its SIMD kernel.
type exactRefiner struct {
	queries, targets *Index
	queue            []*candidate
	batch32          simd.RowPairs[float32]
	batch64          simd.RowPairs[float64]
	// converted holds float64 copies of float32 rows that are paired with float64 rows.
	converted []float64
	// counts and terms are scratch space for handlers.
	counts []int32
	terms  []float64
}

func newExactRefiner(queries, targets *Index) *exactRefiner {
	return &exactRefiner{queries: queries, targets: targets}
}

// enqueue makes p exact no later than the next flush. p must not move until then.
func (r *exactRefiner) enqueue(p *candidate) {
	if p.lower == p.upper {
		return
	}
	if r.queue = append(r.queue, p); len(r.queue) == len(r.batch64.Sums) {
		r.flush()
	}
}

func (r *exactRefiner) flush() {
	if len(r.queue) == 0 {
		return
	}
	kernels, queries, targets := r.queries.quantizer.Kernels, r.queries.unique.Matrix, r.targets.unique.Matrix
	isFloat32, sums := queries.IsFloat32() && targets.IsFloat32(), &r.batch64.Sums
	for i := range sums {
		p := r.queue[min(i, len(r.queue)-1)]
		if isFloat32 {
			r.batch32.Rows[2*i] = queries.Row32(int(r.queries.rows[p.query]))
			r.batch32.Rows[2*i+1] = targets.Row32(int(r.targets.rows[p.target]))
		} else {
			r.batch64.Rows[2*i] = r.float64Row(r.queries, p.query, i)
			r.batch64.Rows[2*i+1] = r.float64Row(r.targets, p.target, i)
		}
	}
	if isFloat32 {
		kernels.PairDistances32(&r.batch32)
		sums = &r.batch32.Sums
	} else {
		kernels.PairDistances64(&r.batch64)
	}
	for i, p := range r.queue {
		p.lower, p.upper = sums[i], sums[i]
	}
	r.queue = r.queue[:0]
}

func (r *exactRefiner) float64Row(index *Index, position int32, slot int) []float64 {
	matrix, row := index.unique.Matrix, int(index.rows[position])
	if !matrix.IsFloat32() {
		return matrix.Row64(row)
	}
	if r.converted == nil {
		r.converted = make([]float64, len(r.batch64.Sums)*matrix.Dims())
	}
	return matrix.CopyRow(r.converted[slot*matrix.Dims():], row)
}

// zeroedCounts returns n zeroed counters as scratch space for a handler. It needs no lock, because an exactRefiner
// belongs to one goroutine.
func (r *exactRefiner) zeroedCounts(n int) []int32 {
	r.counts = append(r.counts[:0], make([]int32, n)...)
	return r.counts
}
