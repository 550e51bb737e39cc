// Package scoring runs the engine for the server: it loads stored inputs, caches outcomes, admits work by memory, and
// stores results.
package scoring

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"sync"
	"time"

	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/service/memory"
	"github.com/genscore/genscore/internal/service/telemetry"
	"github.com/genscore/genscore/internal/store"
	"github.com/genscore/genscore/internal/store/blob"
)

// documentOptions apply to stored documents, where nil must round-trip, and to the members of a request.
var documentOptions = json.JoinOptions(
	json.Deterministic(true), json.FormatNilSliceAsNull(true), json.FormatNilMapAsNull(true),
	jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true),
)

// Config holds the dependencies and limits of a Service.
type Config struct {
	Engine    *engine.Engine
	Store     *store.Store
	Blobs     blob.Store
	Telemetry *telemetry.Telemetry
	// CacheBytes bounds the datasets, and values derived from them, that stay in memory.
	CacheBytes int64
	// MaxStoredBytes bounds the blobs; zero means no bound.
	MaxStoredBytes int64
	// MemoryLimit applies to the whole process; zero means unlimited. MemoryWait is the admission timeout.
	MemoryLimit int64
	MemoryWait  time.Duration
}

// Service scores requests. It is safe for concurrent use.
type Service struct {
	Config
	budget *memory.Budget
	// blobReads maps a blob id to a channel that is closed when the read in progress ends.
	blobReads sync.Map
	// drafts maps a weak pointer to an uploaded matrix to its *blob.Draft.
	drafts   sync.Map
	inFlight inFlightTasks
}

// New returns a Service and registers its memory gauges.
func New(config Config) *Service {
	budget := memory.New(memory.Config{
		Limit: config.MemoryLimit, CacheBytes: config.CacheBytes, Timeout: config.MemoryWait,
	})
	config.Telemetry.RegisterMemoryBudget(budget)
	return &Service{Config: config, budget: budget, inFlight: inFlightTasks{byKey: map[string]*sharedTask{}}}
}
