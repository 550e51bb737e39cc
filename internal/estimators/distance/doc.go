// Package distance implements the metrics that are a distance or divergence between two distributions.
package distance
