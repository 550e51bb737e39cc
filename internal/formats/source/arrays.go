package source

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/problem"
)

// SelectArrays returns which of a file's named arrays to read: one, or mu and sigma.
func (s *Session) SelectArrays(names []string) ([]string, error) {
	switch requested := s.Params.Array; {
	case !AreDistinct(names):
		return nil, Invalidf("contains two arrays of the same name; save it again")
	case len(names) == 0:
		return nil, Invalidf("contains no array; save the samples in it")
	case slices.Contains(names, requested) && requested != "":
		return []string{requested}, nil
	case requested != "":
		return nil, Invalidf("has no array %s; set the parameter array to one of %s",
			QuoteExcerpt(requested), dataset.ListNames(names))
	case len(names) == 1:
		return names, nil
	case slices.Contains(names, "mu") && slices.Contains(names, "sigma"):
		return []string{"mu", "sigma"}, nil
	}
	// The .npz batches of diffusion papers hold images beside their labels.
	return nil, Invalidf("contains several arrays: %s; select one with the parameter array, as in array=%s, "+
		"or for images pass extractor='inception' (--extractor to the command)", dataset.ListNames(names), names[0])
}

// CombineArrays returns one dataset for the result of SelectArrays.
func (s *Session) CombineArrays(selected []string, arrays map[string]dataset.Dataset) (dataset.Dataset, error) {
	if s.Reading.Array = strings.Join(selected, ", "); len(selected) == 1 {
		return arrays[selected[0]], nil
	}
	return s.StackStatistics(arrays["mu"], arrays["sigma"])
}

// WrapArrayError adds the name of an array to a problem.
func WrapArrayError(name string, err error) error {
	if cause, ok := errors.AsType[*problem.Error](err); ok {
		return problem.New(cause.Kind, cause.Field, "array %s: %s", QuoteExcerpt(name), cause.Message)
	}
	return err
}

// StackStatistics returns a matrix of the mean above its covariance.
func (s *Session) StackStatistics(mean, covariance dataset.Dataset) (dataset.Dataset, error) {
	mu, _ := mean.(*dataset.Matrix)
	sigma, _ := covariance.(*dataset.Matrix)
	if mu == nil || sigma == nil || mu.Classes() != nil || sigma.Classes() != nil {
		return nil, Invalidf("has text in mu or sigma; send numbers")
	}
	dims := mu.Rows() * mu.Dims()
	if min(mu.Rows(), mu.Dims()) != 1 || sigma.Rows() != dims || sigma.Dims() != dims {
		return nil, Invalidf("has mu of shape %v and sigma of shape %v; send a mean of d values and a d × d covariance",
			mu.Shape, sigma.Shape)
	}
	builder := dataset.NewBuilder(1+dims, dims, s.Reserve)
	row := mu.Values()
	err := builder.Append(row)
	for i := 0; i < dims && err == nil; i++ {
		err = builder.Append(sigma.CopyRow(row, i))
	}
	if err != nil {
		return nil, err
	}
	return builder.Finish(dataset.Meta{Statistics: true}), nil
}

// AreDistinct reports whether no value occurs twice.
func AreDistinct[T cmp.Ordered](values []T) bool {
	return len(slices.Compact(slices.Sorted(slices.Values(values)))) == len(values)
}
