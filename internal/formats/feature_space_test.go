package formats

import (
	"fmt"
	"strings"
	"testing"
)

func TestFeatureSpaceComesFromTheArchiveOrTheParameter(t *testing.T) {
	encodeText := func(text string) string {
		return buildNPY(fmt.Sprintf("<U%d", len([]rune(text))), "False", "", packBytes([]rune(text)))
	}
	features := buildNPY("<f4", "False", "2, 1", packBytes([]float32{1.5, 2}))
	labels := buildNPY("<i4", "False", "2,", packBytes([]int32{7, 8}))
	buildArchive := func(space string) string {
		return buildZip("features.npy", features, "feature_space.npy", space, "labels.npy", labels)
	}
	saved := buildArchive(encodeText("réseau; v1"))
	for _, c := range []struct {
		file, query, space, message string
		firstValue                  float64
	}{
		{file: saved, space: "réseau; v1", firstValue: 1.5},
		{file: saved, query: "labels=true", space: "réseau; v1", firstValue: 7},
		{file: features, query: "feature_space=other", space: "other", firstValue: 1.5},
		{file: saved, query: "feature_space=other", message: `the parameter feature_space has "other"`},
		{file: features, query: "feature_space=" + strings.Repeat("x", 1025), message: "at most 1024 bytes"},
		{file: buildArchive(encodeText("two\nlines")), message: "one line"},
		{file: buildArchive(labels), message: "is not one string"},
	} {
		matrix, reading, err := readString(t, c.file, c.query)
		if c.message != "" {
			if err == nil || !strings.Contains(err.Error(), c.message) {
				t.Errorf("got the error %v, expected %q", err, c.message)
			}
		} else if err != nil || matrix.FeatureSpace != c.space || matrix.At(0, 0) != c.firstValue ||
			reading.Dtype == "text" {
			t.Errorf("with %q: got %+v, %+v, %v", c.query, matrix, reading, err)
		}
	}
}
