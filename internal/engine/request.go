package engine

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"strings"

	"github.com/genscore/genscore/internal/dataset"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/formats"
	"github.com/genscore/genscore/internal/problem"
)

// Options are option values as they were sent, by name.
type Options = map[string]estimators.Value

// Request selects the metrics and their options. Jobs store it as JSON.
type Request struct {
	// Metrics holds each metric's own options. If it is empty, the request is for the standard report.
	Metrics map[string]Options `json:"metrics,omitempty"`
	// Options apply to every metric that accepts them and does not override them.
	Options Options `json:"options,omitempty"`
}

// Input is a dataset of a request, and where it came from.
type Input struct {
	Data dataset.Dataset
	// Name is the name of a stored dataset, if the request used one.
	Name string
	// Read describes how a file was read. It is nil for any other input.
	Read *formats.Reading
	// Shards are the origins of the rows, if several shards were joined.
	Shards []ShardRange
}

// ListSources returns the dataset name or the file names of each input that has any.
func ListSources(inputs map[string]Input) map[string][]string {
	sources := map[string][]string{}
	for name, input := range inputs {
		if input.Name != "" {
			sources[name] = []string{input.Name}
		} else if input.Read != nil && input.Read.FileNames != nil {
			sources[name] = input.Read.FileNames
		}
	}
	return sources
}

// StandardReport lists the metrics of a request that names none.
func StandardReport() []string {
	return []string{"precision_recall", "frechet", "kid", "c2st", "log_likelihood", "outliers", "memorization"}
}

// IsStandardReport reports whether the request names no metric.
func (r Request) IsStandardReport() bool { return len(r.Metrics) == 0 }

// getMetricOptions returns a new map of the options that apply to a metric.
func (r Request) getMetricOptions(metric string) Options {
	options := Options{}
	maps.Copy(options, r.Options)
	maps.Copy(options, r.Metrics[metric])
	return options
}

// ParseMetrics accepts a list of names, an object of options by name, or comma-separated names.
func ParseMetrics(value estimators.Value) (map[string]Options, error) {
	text := strings.TrimSpace(value.Text)
	var names []string
	var objects map[string]map[string]jsontext.Value
	var err error
	switch {
	case value.IsJSON && text == "null":
		return nil, nil
	case strings.HasPrefix(text, "["):
		err = json.Unmarshal([]byte(text), &names)
	case strings.HasPrefix(text, "{"):
		err = json.Unmarshal([]byte(text), &objects)
	default:
		list := text
		if value.IsJSON {
			err = json.Unmarshal([]byte(text), &list)
		}
		names = strings.Fields(strings.ReplaceAll(list, ",", " "))
	}
	if err != nil || len(names)+len(objects) == 0 {
		return nil, problem.New(problem.Invalid, "metrics",
			`got %.60s; send names, as ["precision_recall"], or options `+
				`by name, as {"precision_recall": {"k": 3}}, or omit it for the standard report`, text)
	}
	metrics := map[string]Options{}
	for _, name := range names {
		metrics[name] = nil
	}
	for name, members := range objects {
		metrics[name] = WrapJSONOptions(members)
	}
	return metrics, nil
}

// WrapJSONOptions converts the members of a JSON object.
func WrapJSONOptions(members map[string]jsontext.Value) Options {
	options := make(Options, len(members))
	for name, raw := range members {
		options[name] = estimators.Value{Text: string(raw), IsJSON: true}
	}
	return options
}
