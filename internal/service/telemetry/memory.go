package telemetry

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/genscore/genscore/internal/service/memory"
)

// RegisterMemoryBudget adds the series of the memory budget.
func (t *Telemetry) RegisterMemoryBudget(budget *memory.Budget) {
	factory := promauto.With(t.Registry)
	gauge := func(name, help string, read func(memory.Usage) int64) {
		factory.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 {
			return float64(read(budget.Usage()))
		})
	}
	gauge("genscore_memory_limit_bytes", "The value of --memory-limit.", func(memory.Usage) int64 {
		return budget.Limit
	})
	gauge("genscore_memory_reserved_bytes", "Memory that requests and jobs hold.", func(u memory.Usage) int64 {
		return u.Reserved
	})
	gauge("genscore_memory_cached_bytes", "Memory of cached values that nothing is using.", func(u memory.Usage) int64 {
		return u.Cached
	})
	gauge("genscore_memory_waiting", "Requests and jobs that wait for memory.", func(u memory.Usage) int64 {
		return int64(u.Waiting)
	})
	factory.NewCounterFunc(prometheus.CounterOpts{
		Name: "genscore_memory_refusals_total", Help: "Waits for memory that ended in a refusal.",
	},
		func() float64 { return float64(budget.Usage().Refused) })
}
