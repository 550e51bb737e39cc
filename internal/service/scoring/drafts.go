package scoring

import (
	"weak"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/formats"
	"github.com/genscore/genscore/internal/store/blob"
)

// Drafts writes the arrays of one request to disk while they arrive, so that storing them has little left to do.
// It implements upload.Drafts. With a bucket it does nothing, since an object's name is its content's id.
type Drafts struct {
	service *Service
	drafts  []*blob.Draft
	keys    []weak.Pointer[dataset.Matrix]
}

// NewDrafts returns drafts that the caller must close after storing the uploads.
func (s *Service) NewDrafts() *Drafts { return &Drafts{service: s} }

// Begin starts the draft of one file. finish takes the dataset that the file has given.
func (d *Drafts) Begin() (onChunk func(values []byte), finish func(dataset.Dataset)) {
	files, isLocal := d.service.Blobs.(*blob.FileStore)
	if !isLocal {
		return nil, func(dataset.Dataset) {}
	}
	draft := files.NewDraft(formats.NPYValuesOffset)
	d.drafts = append(d.drafts, draft)
	return draft.Append, func(data dataset.Dataset) {
		if matrix, isMatrix := data.(*dataset.Matrix); isMatrix {
			d.keys = append(d.keys, weak.Make(matrix))
			d.service.drafts.Store(weak.Make(matrix), draft)
		}
	}
}

// Close discards the drafts that were not stored.
func (d *Drafts) Close() {
	for _, key := range d.keys {
		d.service.drafts.Delete(key)
	}
	for _, draft := range d.drafts {
		draft.Discard()
	}
}
