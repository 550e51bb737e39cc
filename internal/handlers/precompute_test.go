package handlers_test

import (
	"context"
	"io"
	"net/http"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/estimators/catalog"
	"github.com/genscore/genscore/internal/estimators/estimatortest"
)

// encodeLargeReference returns rows that are large enough to be precomputed.
func encodeLargeReference(t *testing.T) string {
	return encodeNPY(t, estimatortest.DrawGaussian(1, 1100, 512, 0)...)
}

// passCounter memoizes a value of real, and reports each computation of it.
type passCounter struct {
	Real      *dataset.Matrix `json:"real" input:"samples" validate:"required"`
	Generated *dataset.Matrix `json:"generated" input:"samples" validate:"required"`
}

var (
	passCount   atomic.Int64
	passStarted = make(chan struct{}, 1)
)

func (*passCounter) EstimatePeakMemory() int64 { return 1 << 20 }

func (q *passCounter) Precompute(_ context.Context, env *estimators.Env) error {
	inputs := []*dataset.Matrix{q.Real}
	_, err := estimators.GetOrCompute(env.Workspace, "pass", inputs, func() (*dataset.Matrix, error) {
		if passCount.Add(1) == 1 {
			passStarted <- struct{}{}
		}
		return q.Real, nil
	})
	return err
}

func (q *passCounter) Estimate(ctx context.Context, env *estimators.Env) (gapResult, error) {
	return gapResult{}, q.Precompute(ctx, env)
}

func TestReferencePassRunsOnceWhileTheUploadContinues(t *testing.T) {
	passCount.Store(0)
	s := newTestServer(t,
		estimators.NewRegistry(estimators.Define[passCounter, gapResult](estimators.Info{Name: "gap", Version: 1})))
	body, contentType := encodeForm(t, "@real", encodeLargeReference(t),
		"@generated", encodeNPY(t, estimatortest.DrawGaussian(2, 100, 512, 0)...))
	reader, writer := io.Pipe()
	go func() {
		split := len(body) - 1000
		_, _ = io.WriteString(writer, body[:split])
		select {
		case <-passStarted:
			_, _ = io.WriteString(writer, body[split:])
		case <-time.After(time.Minute):
		}
		_ = writer.Close()
	}()
	request, err := http.NewRequestWithContext(t.Context(), "POST", s.URL+"/v1/score/gap", reader)
	requireNoError(t, err)
	request.Header.Set("Content-Type", contentType)
	response, err := s.Client().Do(request)
	requireNoError(t, err)
	requireNoError(t, response.Body.Close())
	if response.StatusCode != http.StatusOK || passCount.Load() != 1 {
		t.Errorf("got status %d after %d passes, expected 200 after 1", response.StatusCode, passCount.Load())
	}
}

func TestOrderOfFormFieldsChangesNoScore(t *testing.T) {
	fields := map[string]string{
		"@real": encodeLargeReference(t), "@generated": encodeNPY(t, estimatortest.DrawGaussian(2, 90, 512, 0.1)...),
		"metrics": "precision_recall,frechet,c2st", "k": "3",
	}
	var expected any
	// Nothing is precomputed for the first order. For the last, it is computed with the wrong k.
	for _, order := range []string{
		"metrics k @generated @real", "metrics k @real @generated", "metrics @real @generated k",
	} {
		var form []string
		for name := range strings.FieldsSeq(order) {
			form = append(form, name, fields[name])
		}
		actual := newTestServer(t, catalog.Registry()).postForm("/v1/score", form...).expectStatus(200).get("metrics")
		if expected == nil {
			expected = actual
		} else if !reflect.DeepEqual(actual, expected) {
			t.Errorf("%s: got %v, expected %v", order, actual, expected)
		}
	}
}
