package knn

import (
	"context"
	"iter"
	"sync/atomic"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/progress"
)

// tileVisitor is the per-goroutine state of forEachTile.
type tileVisitor interface {
	// targetBlocks loads the query block of a task, and yields the target blocks to visit.
	targetBlocks(task int) iter.Seq[int]
	// visitTile processes the loaded query block against a target block.
	visitTile(target int)
}

// forEachTile runs the tasks in parallel. It checks for cancellation before each tile.
func forEachTile(ctx context.Context, taskCount int, newVisitor func() tileVisitor) error {
	var done atomic.Int64
	return parallel.ForWithScratch(ctx, taskCount, newVisitor, func(v tileVisitor, task int) error {
		for target := range v.targetBlocks(task) {
			if err := ctx.Err(); err != nil {
				return err
			}
			v.visitTile(target)
		}
		progress.Report(ctx, float64(done.Add(1))/float64(taskCount))
		return nil
	})
}
