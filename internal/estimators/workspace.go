package estimators

import (
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/genscore/genscore/internal/compute/parallel"
	"github.com/genscore/genscore/internal/dataset"
)

// Cache keeps derived values between requests. It may evict any of them, and must be safe for concurrent use.
type Cache interface {
	Get(key string) (value any, ok bool)
	// Put receives the ids of the matrices that value may refer to.
	Put(key string, value any, bytes int64, sourceIDs []string)
}

// Workspace holds what the tasks of one call share. Those that share a plan run one after another in one Workspace;
// any other runs concurrently, in a Fork.
type Workspace struct {
	*memoTable
	plans    map[string]any
	recorder *InfluenceRecorder
}

// memoTable holds immutable values. It is safe for concurrent use.
type memoTable struct {
	cache Cache
	// values and locks have the same keys. A lock is held while its value is computed.
	values, locks sync.Map
}

// NewWorkspace keeps values derived from stored matrices in cache, which may be nil.
func NewWorkspace(cache Cache) *Workspace {
	return &Workspace{memoTable: &memoTable{cache: cache}, plans: map[string]any{}}
}

// Fork returns a workspace with the same memoized values and no plans.
func (w *Workspace) Fork() *Workspace {
	return &Workspace{memoTable: w.memoTable, plans: map[string]any{}}
}

// TakeValues moves the memoized values of other, which may be nil, to w.
func (w *Workspace) TakeValues(other *Workspace) {
	if other != nil {
		for key, value := range other.values.Range {
			w.values.Store(key, value)
		}
		other.values.Clear()
	}
}

// Sized is a value that reports its size in bytes.
type Sized interface {
	SizeBytes() int64
}

// GetOrCompute memoizes a value for the workspace, and across requests if every source is stored. name must encode
// every other parameter of the value, and the value must be immutable.
func GetOrCompute[T Sized](w *Workspace, name string, sources []*dataset.Matrix, compute func() (T, error)) (T, error) {
	key, _ := w.buildKey(name, sources)
	stored, _ := w.locks.LoadOrStore(key, new(sync.Mutex))
	lock := stored.(*sync.Mutex)
	if !lock.TryLock() {
		parallel.Wait(lock.Lock)
	}
	defer lock.Unlock()
	if value, ok := CacheGet[T](w, name, sources); ok {
		return value, nil
	}
	value, err := compute()
	if err == nil {
		CachePut(w, name, sources, value)
	}
	return value, err
}

// CacheGet is the lookup of GetOrCompute, for values that are computed in batches.
func CacheGet[T Sized](w *Workspace, name string, sources []*dataset.Matrix) (T, bool) {
	key, isCacheable := w.buildKey(name, sources)
	value, ok := w.values.Load(key)
	if !ok && isCacheable {
		if value, ok = w.cache.Get(key); ok {
			w.values.Store(key, value)
		}
	}
	typed, _ := value.(T)
	return typed, ok
}

// CachePut is the insertion of GetOrCompute.
func CachePut(w *Workspace, name string, sources []*dataset.Matrix, value Sized) {
	key, isCacheable := w.buildKey(name, sources)
	if w.values.Store(key, value); isCacheable {
		sourceIDs := make([]string, len(sources))
		for i, source := range sources {
			sourceIDs[i] = source.ID()
		}
		w.cache.Put(key, value, value.SizeBytes(), sourceIDs)
	}
}

func (w *Workspace) buildKey(name string, sources []*dataset.Matrix) (key string, isCacheable bool) {
	key, isCacheable = name, w.cache != nil
	for _, matrix := range sources {
		key += " " + matrix.ID() + " " + strconv.FormatBool(matrix.Statistics)
		isCacheable = isCacheable && matrix.Stored
	}
	return key, isCacheable
}

// GetShared returns the workspace's mutable *T of that name, initially zero. Metrics use it to build a common plan.
func GetShared[T any](w *Workspace, name string) *T {
	value, ok := w.plans[name]
	if !ok {
		value = new(T)
		w.plans[name] = value
	}
	return value.(*T)
}

// Warning explains why a score may mislead. Codes are stable; messages are not.
type Warning struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// Env is the environment of one metric's computation.
type Env struct {
	*Workspace
	// Histogram, from package preview, is kept with the metric's outcome.
	Histogram []byte
	warnings  []Warning
}

// Warn adds a warning to the metric's outcome, once.
func (e *Env) Warn(code, format string, args ...any) {
	if warning := (Warning{Code: code, Message: fmt.Sprintf(format, args...)}); !slices.Contains(e.warnings, warning) {
		e.warnings = append(e.warnings, warning)
	}
}
