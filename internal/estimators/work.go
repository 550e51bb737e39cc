package estimators

import (
	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/problem"
)

// Options multiply work without adding input, so a small request could occupy the server for a long time.
// The limit grows with the input, whose size has limits of its own. A core does about 1e10 operations a second.
const (
	baseOperationLimit     = 3e11
	operationLimitPerValue = 2.5e6
)

// CheckWork returns an Invalid problem in field if the estimated operationCount is over the limit for these inputs.
// cause describes the request's sizes, and remedy says what to lower.
func CheckWork(field string, operationCount float64, cause, remedy string, inputs ...*dataset.Matrix) error {
	valueCount := 0.0
	for _, matrix := range inputs {
		valueCount += float64(matrix.Rows()) * float64(matrix.Dims())
	}
	limit := max(baseOperationLimit, operationLimitPerValue*valueCount)
	if operationCount <= limit {
		return nil
	}
	return problem.New(problem.Invalid, field, "%s would take about %.2g operations, over the limit of %.2g "+
		"for an input of this size; %s", cause, operationCount, limit, remedy)
}
