package scoring

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/problem"
	"github.com/genscore/genscore/internal/store"
)

const (
	maxTagValueBytes = 2000
	// maxStep is exact in the float64 of JavaScript and of Prometheus.
	maxStep       = 1<<53 - 1
	maxShardCount = 4096
)

// shardMembers are the members that need shard.
var shardMembers = []string{"shard_count", "world_size", "launch_id", "sequence", "has_more"}

// extractRunStep removes run, step and the related members from options. It returns nil if there are none.
func extractRunStep(options engine.Options) (*store.RunStep, error) {
	members := engine.Options{}
	for _, name := range append([]string{"run", "step", "tags", "logged", "shard"}, shardMembers...) {
		if value, ok := options[name]; ok && value != (estimators.Value{Text: "null", IsJSON: true}) {
			members[name] = value
		}
		delete(options, name)
	}
	if len(members) == 0 {
		return nil, nil
	}
	for _, name := range []string{"run", "step"} {
		if _, ok := members[name]; !ok {
			return nil, problem.New(problem.Invalid, name,
				"is missing beside %s; send both run and step to record the result in a run",
				strings.Join(slices.Sorted(maps.Keys(members)), " and "))
		}
	}
	step := store.RunStep{Requested: now()}
	var err error
	if step.Run, err = parseRun(members["run"]); err != nil {
		return nil, err
	}
	if step.Step, err = parseInteger("step", members["step"], 0, maxStep); err != nil {
		return nil, err
	}
	if step.Shard, err = parseShard(members); err != nil {
		return nil, err
	}
	if step.Tags, err = parseLabels(members, "tags", `{"seed": 1, "optimizer": "adam"}`, parseTag); err != nil {
		return nil, err
	}
	step.Logged, err = parseLabels(members, "logged", `{"loss": 0.25}`, parseLogged)
	return &step, err
}

func parseRun(value estimators.Value) (string, error) {
	name := value.Text
	if value.IsJSON && json.Unmarshal([]byte(value.Text), &name, documentOptions) != nil {
		return "", problem.New(problem.Invalid, "run", "got %.60s; send the run's name as a string", value.Text)
	}
	// Clients resolve the path segments . and .. before they send a URL, encoded or not.
	if !utf8.ValidString(value.Text) || !isLabel(name) || name == "." || name == ".." {
		return "", problem.New(problem.Invalid, "run",
			"got %.60q; use 1 to %d bytes of UTF-8 text with no control character, other than . and ..", name,
			maxNameBytes)
	}
	return name, nil
}

func isLabel(text string) bool {
	return strings.TrimSpace(text) != "" && len(text) <= maxNameBytes && !strings.ContainsFunc(text, unicode.IsControl)
}

func parseInteger(field string, value estimators.Value, minimum, maximum int64) (int64, error) {
	// Python writes whole numbers as 5.0 or 1e3 once they have been floats.
	number, err := strconv.ParseFloat(strings.TrimSpace(value.Text), 64)
	if err != nil || number != math.Trunc(number) || number < float64(minimum) || number > float64(maximum) {
		return 0, problem.New(problem.Invalid, field, "got %.60s; send a whole number from %d to %d", value.Text,
			minimum, maximum)
	}
	return int64(number), nil
}

// parseShard returns nil if the request holds all of the step's samples.
func parseShard(members engine.Options) (shard *store.Shard, err error) {
	index, isShard := members["shard"]
	if !isShard {
		for _, name := range shardMembers {
			if _, ok := members[name]; ok {
				return nil, problem.New(problem.Invalid, "shard",
					"is missing beside %s; send the index of this part, from 0", name)
			}
		}
		return nil, nil
	}
	shard = &store.Shard{}
	limit := int64(maxShardCount)
	for _, member := range []struct {
		name  string
		value *int64
	}{{name: "world_size", value: &shard.WorldSize}, {name: "shard_count", value: &shard.Count}} {
		if value, ok := members[member.name]; ok {
			if limit, err = parseInteger(member.name, value, 1, limit); err != nil {
				return nil, err
			}
			*member.value = limit
		}
	}
	if value, ok := members["launch_id"]; ok {
		shard.LaunchID = value.Text
		isText := utf8.ValidString(value.Text) &&
			(!value.IsJSON || json.Unmarshal([]byte(value.Text), &shard.LaunchID, documentOptions) == nil)
		if !isText || !isLabel(shard.LaunchID) {
			return nil, problem.New(problem.Invalid, "launch_id",
				"got %.60q; send a string of 1 to %d bytes with no control character", value.Text, maxNameBytes)
		}
	}
	if value, ok := members["sequence"]; ok {
		if shard.Sequence, err = parseInteger("sequence", value, 0, maxShardCount-1); err != nil {
			return nil, err
		}
	}
	if value, ok := members["has_more"]; ok {
		if shard.HasMore, err = strconv.ParseBool(strings.TrimSpace(value.Text)); err != nil {
			return nil, problem.New(problem.Invalid, "has_more", "got %.60s; send true or false", value.Text)
		}
	}
	shard.Index, err = parseInteger("shard", index, 0, limit-1)
	return shard, err
}

// parseLabels parses the JSON object in field. parse returns a remedy for a value that it rejects.
func parseLabels[V any](
	members engine.Options, field, example string, parse func(jsontext.Value) (value V, remedy string),
) (map[string]V, error) {
	value, ok := members[field]
	if !ok {
		return nil, nil
	}
	var object map[string]jsontext.Value
	if !utf8.ValidString(value.Text) || json.Unmarshal([]byte(value.Text), &object, documentOptions) != nil {
		return nil, problem.New(problem.Invalid, field,
			"got %.60q; send a JSON object without NaN or infinities, as %s", value.Text, example)
	}
	if len(object) > store.MaxLabels {
		return nil, problem.New(problem.Invalid, field, "has %d members; send at most %d", len(object), store.MaxLabels)
	}
	labels := map[string]V{}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		if !isLabel(name) {
			return nil, problem.New(problem.Invalid, field,
				"has the name %.60q; use 1 to %d bytes of text with no control character", name, maxNameBytes)
		}
		var remedy string
		if labels[name], remedy = parse(object[name]); remedy != "" {
			return nil, problem.New(problem.Invalid, field, "got %.60s for %q; %s", object[name], name, remedy)
		}
	}
	return labels, nil
}

// parseTag preserves the literal, so 1e-3 stays 1e-3 and a 64-bit seed stays exact.
func parseTag(raw jsontext.Value) (jsontext.Value, string) {
	switch {
	case raw[0] == '[' || raw[0] == '{':
		return nil, "send text, a number or a boolean, or null to remove the tag"
	case len(raw) > maxTagValueBytes:
		return nil, "shorten it to " + strconv.Itoa(maxTagValueBytes) + " bytes"
	}
	return raw, ""
}

func parseLogged(raw jsontext.Value) (float64, string) {
	number, err := strconv.ParseFloat(string(raw), 64)
	if err != nil {
		return 0, "send a finite number, or leave it out; text belongs in tags"
	}
	return number, ""
}
