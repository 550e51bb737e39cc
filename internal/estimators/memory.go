package estimators

// maxNumberTextBytes bounds a number in JSON, with its comma.
const maxNumberTextBytes = 25

// EstimateBatchMemory bounds the memory of tasks that run in one workspace. Shared values, such as a search index,
// count once.
func EstimateBatchMemory(tasks []*Task) (bytes int64) {
	for _, task := range tasks {
		bytes += task.EstimatePeakMemory()
	}
	const notWorthPlanning = 16 << 20
	if len(tasks) == 1 || bytes < notWorthPlanning {
		return bytes
	}
	for _, task := range tasks {
		bytes -= min(estimateSharedMemory(task), task.EstimatePeakMemory())
	}
	return bytes + estimateSharedMemory(tasks...)
}

// estimateSharedMemory sums the sizes of the shared values that the tasks register in Plan.
func estimateSharedMemory(tasks ...*Task) (bytes int64) {
	workspace := NewWorkspace(nil)
	for _, task := range tasks {
		task.Plan(workspace)
	}
	for _, value := range workspace.plans {
		if sized, ok := value.(Sized); ok {
			bytes += sized.SizeBytes()
		}
	}
	return bytes
}

// EstimatePerSampleBytes bounds the text of the task's per_sample arrays: at most two
// values for each row of its longest input.
func (t *Task) EstimatePerSampleBytes() int64 {
	if request, ok := t.request.Interface().(interface{ isPerSample() bool }); !ok || !request.isPerSample() {
		return 0
	}
	rows := 0
	for _, matrix := range t.Inputs() {
		rows = max(rows, matrix.Rows())
	}
	return 2 * maxNumberTextBytes * int64(rows)
}

func (i PerSampleOption) isPerSample() bool { return i.PerSample }
