// Package knn runs exact nearest-neighbor searches, range searches and Gaussian log-sum-exp reductions between two
// matrices, in parallel and without storing the n×m distance matrix.
//
// A matrix is deduplicated (UniqueRows) and arranged in blocks (Index) by a Quantizer that is trained on the data. A
// scan takes one block of queries at a time through the blocks of targets. For each such tile, a candidateFilter yields
// the pairs that may lie within the search radius, each with an interval that contains its squared distance. A
// ResultHandler sets the search radii, and has an exactRefiner compute a distance whenever the interval does not decide
// the result. Reduced precision only filters, so counts and indices are identical for every algorithm, SIMD
// implementation, block size and thread count. Sums are identical for every thread count.
//
// A row is an index into the matrix, a point is an index into its unique rows, and a position is an index into the
// order of an Index. Distances and search radii are squared. The exact squared distance is the one that the API
// specifies: float64, summed in column order, without fused multiply-add.
package knn
