package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"

	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/service/scoring"
	"github.com/genscore/genscore/internal/upload"
)

// scoreFormCommand is the interface of Python's genscore.score. It reads the form of POST /v1/score from standard
// input, and writes JSON lines: any number of {"progress": FRACTION}, then {"result": ..., "preview": ...} or
// {"error": ...}. If the parent process dies, the next progress line ends this one with SIGPIPE.
type scoreFormCommand struct {
	ContentType string `arg:"" help:"Content-Type of the form."`
	Query       string `arg:"" optional:"" help:"File parameters, as a URL query."`
	Compare     bool   `env:"-" help:"The form is that of POST /v1/compare."`
}

// formError has the members of the server's problem details that the Python package reads.
type formError struct {
	Status int    `json:"status"`
	Detail string `json:"detail"`
	Field  string `json:"field,omitempty"`
}

func (s *scoreFormCommand) run(ctx context.Context, c *config, stdin io.Reader, stdout io.Writer) error {
	writeLine := func(message map[string]any) error {
		encoded, err := estimators.Marshal(message)
		if err == nil {
			_, err = stdout.Write(append(encoded, '\n'))
		}
		return err
	}
	result, err := runUntilCanceled(ctx, func() (any, error) {
		scorer := c.newLocalScorer()
		request, inputs, err := s.readRequest(ctx, scorer, stdin)
		if err != nil {
			return nil, err
		}
		// The parent reads no output until it has written the form.
		ctx, stop := watchProgress(ctx, func(fraction float64) { _ = writeLine(map[string]any{"progress": fraction}) })
		defer stop()
		if s.Compare {
			return scorer.engine.Compare(ctx, request, inputs, engine.Resources{Memory: scorer.memory})
		}
		return scorer.engine.Score(ctx, request, inputs, engine.Resources{Memory: scorer.memory})
	})
	if cause, ok := errors.AsType[*problem.Error](err); ok {
		details := formError{Status: cause.Kind.Status(), Detail: cause.Error(), Field: cause.Field}
		return writeLine(map[string]any{"error": details})
	}
	if err != nil {
		return err
	}
	message := map[string]any{"result": result}
	if scored, ok := result.(*engine.Result); ok {
		message["preview"] = scored.BuildPreview()
	}
	return writeLine(message)
}

func (s *scoreFormCommand) readRequest(
	ctx context.Context, scorer localScorer, stdin io.Reader,
) (request engine.Request, inputs map[string]engine.Input, err error) {
	query, err := url.ParseQuery(s.Query)
	if err != nil {
		return request, nil, fmt.Errorf("QUERY: %w", err)
	}
	params, isInput := upload.Params{}, scorer.engine.Registry.IsInput
	for key := range query {
		params[key] = query.Get(key)
	}
	form := upload.Form{Body: stdin, ContentType: s.ContentType, ContentLength: -1}
	body, err := scorer.newReader(params).ReadForm(ctx, form, isInput, scoring.IsPossibleName)
	if err != nil {
		return request, nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(body.Members)) {
		if isInput(name) {
			return request, nil, problem.New(problem.NotFound, name, "there is no file %.200q, and stored datasets "+
				"need a server; pass an array or the path of a file", body.Members[name].Text)
		}
	}
	if metrics, ok := body.Members["metrics"]; ok {
		request.Metrics, err = engine.ParseMetrics(metrics)
		delete(body.Members, "metrics")
	}
	request.Options = body.Members
	return request, body.Inputs, err
}
