package diagnosis

import (
	"fmt"
	"maps"
	"math"

	"github.com/genscore/genscore/internal/compute/serial"
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
)

// splitDependence is the serial dependence within each part of a split, in rows of that part.
type splitDependence struct{ real, model, heldOut serial.Dependence }

func (d splitDependence) found() bool { return d.real.Found() || d.model.Found() || d.heldOut.Found() }

func (c *splitter) findDependence(name string) serial.Dependence {
	sets := maps.Clone(c.Inputs)
	if name == estimators.Real && c.unleakedRows != nil {
		// Rows that leaked from real share its runs whatever those are.
		delete(sets, estimators.Test)
	}
	return c.Workspace.FindDependence(sets, name)
}

// splitInBlocks assigns contiguous blocks to the two parts in turn and drops gapRows rows between them, so that no
// held-out row depends on a row of the rest. Many blocks spread trends and sorted classes over both parts.
func (c *splitter) splitInBlocks(matrix *dataset.Matrix, gapRows int) (heldOut, rest *dataset.Matrix, err error) {
	// Blocks of at least five times gapRows, gap included, lose at most a fifth of the rows.
	const minBlockRanges, maxPairCount = 5, 64
	rowCount := matrix.Rows()
	blockCount := 2 * min(max(rowCount/(2*minBlockRanges*gapRows), 1), maxPairCount)
	offset := c.NewRandom("baseline split").IntN(rowCount)
	var parts [2][]int
	for block := range blockCount {
		for index := block*rowCount/blockCount + gapRows; index < (block+1)*rowCount/blockCount; index++ {
			parts[block%2] = append(parts[block%2], (index+offset)%rowCount)
		}
	}
	if heldOut, err = c.selectRows(matrix, "held-out blocks", parts[0]); err != nil {
		return nil, nil, err
	}
	rest, err = c.selectRows(matrix, "other blocks", parts[1])
	return heldOut, rest, err
}

// thin prepares dependent rows for the coverage test. Consecutive rows cover the same balls, and balls that reach
// only to consecutive rows are too small to be covered, so each part keeps about two rows per autocorrelation time.
func (c *splitter) thin(split holdoutSplit) (_ holdoutSplit, err error) {
	// Against independent held-out rows, any remaining dependence would lower the model's coverage alone.
	modelDensity := 2.0
	if !split.dependence.heldOut.Found() {
		modelDensity = 1
	}
	split.usesAllRows = false
	if split.real, err = c.thinPart(split.real, &split.dependence.real, 2); err != nil {
		return split, err
	}
	if split.heldOut, err = c.thinPart(split.heldOut, &split.dependence.heldOut, 2); err != nil {
		return split, err
	}
	if split.model, err = c.thinPart(split.model, &split.dependence.model, modelDensity); err != nil {
		return split, err
	}
	rowCount := min(split.heldOut.Rows(), split.model.Rows())
	split.dependence.heldOut = split.dependence.heldOut.Subsample(rowCount, split.heldOut.Rows())
	split.dependence.model = split.dependence.model.Subsample(rowCount, split.model.Rows())
	if split.heldOut, err = c.subsample(split.heldOut, rowCount, split.source); err != nil {
		return split, err
	}
	split.model, err = c.subsample(split.model, rowCount, estimators.Generated)
	return split, err
}

// thinPart keeps density evenly spaced rows per autocorrelation time, and updates dependence to describe them.
func (c *splitter) thinPart(
	matrix *dataset.Matrix, dependence *serial.Dependence, density float64,
) (*dataset.Matrix, error) {
	const minThinnedRows = 40
	if !hasRows(matrix) {
		return matrix, nil
	}
	stride := min(int(math.Ceil(dependence.VarianceInflation()/density)), matrix.Rows()/minThinnedRows)
	if stride <= 1 {
		return matrix, nil
	}
	var rows []int
	for row := 0; row < matrix.Rows(); row += stride {
		rows = append(rows, row)
	}
	*dependence = dependence.Thin(stride)
	return c.selectRows(matrix, fmt.Sprint("stride ", stride), rows)
}
