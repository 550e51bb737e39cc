package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/progress"
)

// TaskResult is the outcome of one task, or why it has none.
type TaskResult struct {
	Task *estimators.Task
	estimators.Outcome
	// Cached means that the outcome was not computed for this request.
	Cached bool
	Err    error
}

// Executor obtains the outcomes of tasks.
type Executor interface {
	// Execute returns a result for each task, in order. It fails at the first error that isSkippable rejects.
	Execute(ctx context.Context, tasks []*estimators.Task, isSkippable func(error) bool) ([]TaskResult, error)
}

// Execution is one task of a batch.
type Execution struct {
	// Context cancels the task and receives its progress.
	Context context.Context
	Task    *estimators.Task
	// Recorder is nil outside a comparison.
	Recorder *estimators.InfluenceRecorder
	// Finish may be called concurrently with that of another task.
	Finish func(outcome estimators.Outcome, elapsed time.Duration, err error)
}

// RunBatch runs tasks side by side, so that one's serial steps overlap another's parallel ones. Those that may share
// passes run in their order, which keeps their results deterministic.
func RunBatch(workspace *estimators.Workspace, batch []Execution) {
	sequences := groupIntoSequences(batch)
	// Each task has a context of its own, and returns its panic as an error.
	if err := parallel.For(context.Background(), len(sequences), func(i int) error {
		for remaining := sequences[i]; len(remaining) > 0; {
			remaining = runSequence(workspace.Fork(), remaining)
		}
		return nil
	}); err != nil {
		panic(err)
	}
}

// groupIntoSequences returns the connected components of the planning tasks, where a common input is an edge, and then
// each other task alone.
func groupIntoSequences(batch []Execution) (sequences [][]Execution) {
	components, firstUsers := make([]int, len(batch)), map[string]int{}
	for i, execution := range batch {
		if components[i] = i; !execution.Task.HasPlan() {
			components[i] += len(batch)
			continue
		}
		for _, matrix := range execution.Task.Inputs() {
			id := execution.Task.GetInputID(matrix)
			if _, isUsed := firstUsers[id]; !isUsed {
				firstUsers[id] = i
			}
			a, b := components[i], components[firstUsers[id]]
			for j, component := range components[:i+1] {
				if component == max(a, b) {
					components[j] = min(a, b)
				}
			}
		}
	}
	sequences = make([][]Execution, 2*len(batch))
	for i, component := range components {
		sequences[component] = append(sequences[component], batch[i])
	}
	return slices.DeleteFunc(sequences, func(sequence []Execution) bool { return sequence == nil })
}

// runSequence stops after a failed task, which may leave the plans inconsistent, and returns the remaining tasks.
func runSequence(workspace *estimators.Workspace, sequence []Execution) (remaining []Execution) {
	for _, execution := range sequence {
		if execution.Context.Err() == nil {
			workspace.SetRecorder(execution.Recorder)
			execution.Task.Plan(workspace)
		}
	}
	for i, execution := range sequence {
		if err := execution.Context.Err(); err != nil {
			execution.Finish(estimators.Outcome{}, 0, err)
			continue
		}
		startTime := time.Now()
		workspace.SetRecorder(execution.Recorder)
		outcome, err := execution.Task.Run(execution.Context, workspace)
		execution.Finish(outcome, time.Since(startTime), err)
		if err != nil && problem.KindOf(err) != problem.Undefined {
			return sequence[i+1:]
		}
	}
	return nil
}

func (r Resources) execute(
	ctx context.Context, tasks []*estimators.Task, isSkippable func(error) bool,
) ([]TaskResult, error) {
	if r.Executor != nil {
		return r.Executor.Execute(ctx, tasks, isSkippable)
	}
	if r.Memory != nil {
		if err := r.Memory.Reserve(ctx, estimators.EstimateBatchMemory(tasks)); err != nil {
			return nil, err
		}
	}
	batch := make([]Execution, len(tasks))
	for i, task := range tasks {
		batch[i].Task = task
	}
	return collectResults(ctx, estimators.NewWorkspace(r.Cache), batch, isSkippable)
}

// collectResults runs executions that have no Context or Finish yet. An error that isSkippable rejects cancels only the
// later tasks, so the first such error in order is returned, whichever task fails first in time.
func collectResults(
	ctx context.Context, workspace *estimators.Workspace, batch []Execution, isSkippable func(error) bool,
) ([]TaskResult, error) {
	results, cancels := make([]TaskResult, len(batch)), make([]context.CancelFunc, len(batch))
	cancelFrom := func(index int) {
		for _, cancel := range cancels[index:] {
			cancel()
		}
	}
	defer cancelFrom(0)
	for i, taskContext := range progress.Split(ctx, len(batch)) {
		batch[i].Context, cancels[i] = context.WithCancel(taskContext)
		batch[i].Finish = func(outcome estimators.Outcome, _ time.Duration, err error) {
			results[i] = TaskResult{Task: batch[i].Task, Outcome: outcome, Err: err}
			if err != nil && !isSkippable(err) {
				cancelFrom(i)
			}
		}
	}
	RunBatch(workspace, batch)
	for _, result := range results {
		if result.Err != nil && !isSkippable(result.Err) {
			return results, cmp.Or(context.Cause(ctx), result.Err)
		}
	}
	return results, nil
}
