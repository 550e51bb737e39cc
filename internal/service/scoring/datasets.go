package scoring

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
	"weak"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/formats"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/service/memory"
	"github.com/genscore/genscore/internal/store"
	"github.com/genscore/genscore/internal/store/blob"
)

const maxNameBytes = 200

var idPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)

// IsPossibleName distinguishes a dataset name from file content or an inline array.
func IsPossibleName(text string) bool {
	return len(text) <= maxNameBytes && utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl) &&
		!strings.HasPrefix(text, "[") && !strings.HasPrefix(text, "{")
}

// ValidateName rejects a dataset name that a later request could not refer to.
func ValidateName(name string) error {
	if idPattern.MatchString(name) {
		return problem.New(problem.Invalid, "name", "has the form of a dataset's id; choose another")
	}
	if !IsPossibleName(name) || name != strings.TrimSpace(name) || strings.Trim(name, ".") == "" ||
		strings.Contains(name, "/") {
		return problem.New(problem.Invalid, "name",
			"got %.60q; use up to %d bytes of text, not only dots, with no slash, control character or outer space, "+
				"and no [ or { at the start",
			name, maxNameBytes)
	}
	return nil
}

// PutDataset stores a dataset under a name that has passed ValidateName, and caches it. precondition may be nil.
func (s *Service) PutDataset(
	ctx context.Context, reservation *memory.Reservation, name string, data dataset.Dataset,
	precondition store.Precondition,
) (store.Dataset, error) {
	if data.Rows() == 0 || data.Dims() == 0 {
		return store.Dataset{},
			problem.New(problem.Invalid, "", "the dataset is empty; send at least one row with one value")
	}
	stored := store.Dataset{
		ID: data.ID(), Name: name, Rows: data.Rows(), Dims: data.Dims(), Meta: dataset.GetMeta(data),
	}
	release, err := s.putBlob(ctx, data)
	if err != nil {
		return store.Dataset{}, err
	}
	defer release()
	stored.Time = now()
	if err := s.updateName(ctx, name, func() error {
		return s.Store.PutDatasetIf(ctx, stored, precondition)
	}); err != nil {
		return store.Dataset{}, err
	}
	cacheDataset(reservation, stripMetadata(data))
	return stored, nil
}

// DeleteDataset removes a name, or the only name of an id. precondition may be nil.
func (s *Service) DeleteDataset(ctx context.Context, nameOrID string, precondition store.Precondition) error {
	return s.updateName(ctx, nameOrID, func() error { return s.Store.DeleteDatasetIf(ctx, nameOrID, precondition) })
}

// updateName applies change to a name, and evicts the dataset if it is left without one. If a lookup fails, the dataset
// remains subject to LRU eviction.
func (s *Service) updateName(ctx context.Context, nameOrID string, change func() error) error {
	before, lookupErr := s.Store.ResolveDataset(ctx, nameOrID)
	if err := change(); err != nil || lookupErr != nil {
		return err
	}
	if _, err := s.Store.ResolveDataset(ctx, before.ID); err != nil && problem.KindOf(err) == problem.NotFound {
		s.budget.EvictDataset(before.ID)
	}
	return nil
}

// putBlob writes a dataset even if its blob exists, which repairs a corrupt blob. After release is called, the blob is
// retained only while it is referenced.
func (s *Service) putBlob(ctx context.Context, data dataset.Dataset) (release func(), err error) {
	if table, isTable := data.(*dataset.Table); isTable {
		return s.BlobManager().Put(ctx, table.ID(), table.Footprint(), func(w io.Writer) error {
			_, err := table.WriteTo(w)
			return err
		})
	}
	matrix, manager := stripMetadata(data).(*dataset.Matrix), s.BlobManager()
	if draft, found := s.drafts.LoadAndDelete(weak.Make(data.(*dataset.Matrix))); found {
		manager.Blobs = draft.(*blob.Draft)
	}
	return manager.Put(ctx, matrix.ID(), matrix.SizeBytes(), func(w io.Writer) error {
		return formats.WriteNPY(w, matrix)
	})
}

// BlobManager is the only way to write blobs that keeps them accounted for.
func (s *Service) BlobManager() store.BlobManager {
	return store.BlobManager{Store: s.Store, Blobs: s.Blobs, MaxBytes: s.MaxStoredBytes}
}

// stripMetadata returns the values alone, since all names of an id share one blob.
func stripMetadata(data dataset.Dataset) dataset.Dataset {
	return dataset.ApplyMeta(data, dataset.Meta{Shape: []int{data.Rows(), data.Dims()}})
}

func cacheDataset(reservation *memory.Reservation, data dataset.Dataset) {
	if matrix, isMatrix := data.(*dataset.Matrix); isMatrix {
		matrix.Stored = true
	}
	reservation.PutDataset(data.ID(), data, data.Footprint())
}

// loadDataset returns a stored dataset. Concurrent calls share one read.
func (s *Service) loadDataset(
	ctx context.Context, reservation *memory.Reservation, id string,
) (dataset.Dataset, error) {
	for {
		if data, ok := reservation.Get(id); ok {
			return data.(dataset.Dataset), nil
		}
		done := make(chan struct{})
		if other, isReading := s.blobReads.LoadOrStore(id, done); !isReading {
			defer close(done)
			defer s.blobReads.Delete(id)
			data, err := s.readBlob(ctx, reservation, id)
			if err == nil {
				cacheDataset(reservation, data)
			}
			return data, err
		} else if err := reservation.WaitFor(ctx, other.(chan struct{})); err != nil {
			return nil, err
		}
	}
}

func (s *Service) readBlob(ctx context.Context, reservation *memory.Reservation, id string) (dataset.Dataset, error) {
	errCorrupt := problem.New(problem.Internal, "",
		"the stored values of dataset %s are damaged or missing; PUT the dataset again", id)
	content, err := s.Blobs.Open(ctx, id)
	if errors.Is(err, fs.ErrNotExist) {
		if exists, err := s.BlobManager().HasBlob(ctx, id); err == nil && !exists {
			return nil, store.NewBlobDeletedError(id)
		}
		return nil, errCorrupt
	} else if err != nil {
		return nil, err
	}
	defer content.Close()
	// The limits at the time of the upload may have been higher than the current ones.
	limits := formats.Limits{MaxRows: math.MaxInt32, MaxDims: math.MaxInt32}
	data, _, err := formats.ReadDataset(ctx, content, formats.Options{
		Limits: limits, Fits: reservation.CheckFits, Reserve: func(bytes int64) error {
			return reservation.Reserve(ctx, bytes)
		},
	})
	switch kind := problem.KindOf(err); {
	case err != nil && (kind == problem.Internal || kind == problem.Unavailable || kind == problem.TooLarge):
		return nil, err
	case err != nil || data.ID() != id:
		s.Blobs.InvalidateCache(id)
		return nil, errCorrupt
	}
	return data, nil
}

// now returns the current time at the precision of the store.
func now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }
