package trees

import "sync"

// gradientPair packs a fixed-point gradient (high 32 bits, signed) and hessian (low 32 bits, non-negative), so that one
// integer addition accumulates both.
type gradientPair int64

func (p gradientPair) gradient() float64 { return float64(p >> 32) }
func (p gradientPair) hessian() float64  { return float64(uint32(p)) }

// histogram holds the sum of the gradient pairs in each bin of each feature.
type histogram []featureHistogram

// featureHistogram is padded, so that the first bins of different features do not map to the same cache sets.
type featureHistogram [missingBin + 1 + 24]gradientPair

func (h histogram) accumulate(features *Features, rows []int32, pairs []gradientPair) {
	for _, row := range rows {
		bins, pair := features.getRow(row), pairs[row]
		rest := h[:len(bins)]
		for ; len(bins) >= 4 && len(rest) >= 4; bins, rest = bins[4:], rest[4:] {
			rest[0][bins[0]] += pair
			rest[1][bins[1]] += pair
			rest[2][bins[2]] += pair
			rest[3][bins[3]] += pair
		}
		for j, bin := range bins {
			rest[j][bin] += pair
		}
	}
}

// addScaled adds factor × other to h.
func (h histogram) addScaled(features *Features, other histogram, factor gradientPair) {
	for j, binCount := range features.binCounts {
		for b, pair := range other[j][:binCount] {
			h[j][b] += factor * pair
		}
		h[j][missingBin] += factor * other[j][missingBin]
	}
}

// histogramPool reuses histograms between nodes. It is safe for concurrent use.
type histogramPool struct {
	features *Features
	mu       sync.Mutex
	free     []histogram
}

func (p *histogramPool) get() histogram {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.free) == 0 {
		return make(histogram, len(p.features.binCounts))
	}
	h := p.free[len(p.free)-1]
	p.free = p.free[:len(p.free)-1]
	clear(h)
	return h
}

func (p *histogramPool) put(h histogram) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free = append(p.free, h)
}
