package scoring

import (
	"context"

	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/service/memory"
	"github.com/genscore/genscore/internal/store"
)

// responseCopyCount is the number of copies of a metric's fields that exist while they are stored and sent.
const responseCopyCount = 8

// MemoryBudget returns the budget from which callers obtain their reservations.
func (s *Service) MemoryBudget() *memory.Budget { return s.budget }

// checkEachTaskFits fails for the first task that could not run alongside extraBytes even on an idle server.
func checkEachTaskFits(reservation *memory.Reservation, tasks []*estimators.Task, extraBytes int64) error {
	for _, task := range tasks {
		if err := reservation.CheckFits(task.EstimatePeakMemory() + extraBytes); err != nil {
			return problem.New(problem.TooLarge, "", "%s on this input %v", task.Estimator.Name, err)
		}
	}
	return nil
}

// estimateResponseMemory returns the memory to build, store and send a result, as far as it is known in advance. Cache
// hits need it too.
func estimateResponseMemory(tasks []*estimators.Task) (bytes int64) {
	var inspectionBytes int64
	for _, task := range tasks {
		bytes += responseCopyCount * task.EstimatePerSampleBytes()
		inspectionBytes = max(inspectionBytes, estimateInspectionMemory(task))
	}
	return bytes + inspectionBytes
}

// estimateInspectionMemory bounds the memory of the data warnings and the preview, which read the hash of every row and
// the values of a subsample.
func estimateInspectionMemory(task *estimators.Task) (bytes int64) {
	const bytesPerRow, sampledRowCount = 48, 128
	matrices := task.Inputs()
	if matrices[estimators.Generated] == nil {
		return 0
	}
	for _, matrix := range matrices {
		bytes += bytesPerRow*int64(matrix.Rows()) + 8*int64(matrix.Dims())*int64(4+min(matrix.Rows(), sampledRowCount))
	}
	return bytes
}

// reserveStoredResult reserves the memory to read and send a stored result.
func (s *Service) reserveStoredResult(ctx context.Context, reservation *memory.Reservation, id string) error {
	bytes, err := s.Store.GetResultBytes(ctx, id)
	if err != nil {
		return err
	}
	return reservation.Reserve(ctx, responseCopyCount*bytes)
}

// reserveResponseExcess reserves what estimateResponseMemory could not predict, such as the means of a high-dimensional
// mixture.
func reserveResponseExcess(
	ctx context.Context, reservation *memory.Reservation, entries []store.CacheEntry, reserved int64,
) error {
	const toleranceBytes = 256 << 10
	missing := -reserved
	for _, entry := range entries {
		missing += responseCopyCount * int64(len(entry.Fields))
	}
	if missing < toleranceBytes {
		return nil
	}
	return reservation.Reserve(ctx, missing)
}
