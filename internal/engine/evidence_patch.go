package engine

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/genscore/genscore/internal/problem"
)

const (
	maxDescriptionBytes = 4096
	maxThumbnailBytes   = 16 << 10
	// MaxEvidencePatchBytes bounds the JSON of an EvidencePatch. It admits every row with the longest values.
	MaxEvidencePatchBytes = 4 << 20
)

// thumbnailPrefixes omits SVG, which can hold scripts and refer to other hosts.
var thumbnailPrefixes = []string{"data:image/jpeg;base64,", "data:image/png;base64,", "data:image/webp;base64,"}

// RowDescription is the part of a row's evidence that only the client has.
type RowDescription struct {
	Name string `json:"name,omitempty"`
	Text string `json:"text,omitempty"`
	// Thumbnail is a data URL.
	Thumbnail string `json:"thumbnail,omitempty"`
}

// EvidencePatch holds descriptions by input name and row index.
type EvidencePatch map[string]struct {
	Rows map[int]RowDescription `json:"rows"`
}

// ApplyPatch sets the members that patch has, and truncates long names and texts. It adds no row, so the evidence
// stays bounded. After an error the evidence may be partly changed.
func (e Evidence) ApplyPatch(patch EvidencePatch) error {
	for _, input := range slices.Sorted(maps.Keys(patch)) {
		if e[input] == nil {
			return problem.New(problem.Invalid, "", "got the input %.60q; describe the rows of real or generated",
				input)
		}
		for _, index := range slices.Sorted(maps.Keys(patch[input].Rows)) {
			row, description := e[input].Rows[index], patch[input].Rows[index]
			field := fmt.Sprintf("%s.rows.%d", input, index)
			if row == nil {
				return problem.New(problem.Invalid, field, "is not in the evidence; send only the rows that it lists")
			}
			if description.Thumbnail != "" && !isThumbnail(description.Thumbnail) {
				return problem.New(problem.Invalid, field+".thumbnail",
					"got %.40q of %d bytes; send a base64 data URL of a JPEG, PNG or WebP image, of at most %d bytes",
					description.Thumbnail, len(description.Thumbnail), maxThumbnailBytes)
			}
			row.RowDescription = RowDescription{
				Name:      cmp.Or(truncateText(description.Name, maxDescriptionBytes), row.Name),
				Text:      cmp.Or(truncateText(description.Text, maxDescriptionBytes), row.Text),
				Thumbnail: cmp.Or(description.Thumbnail, row.Thumbnail),
			}
		}
	}
	return nil
}

func isThumbnail(url string) bool {
	return len(url) <= maxThumbnailBytes && slices.ContainsFunc(thumbnailPrefixes, func(prefix string) bool {
		encoded, hasPrefix := strings.CutPrefix(url, prefix)
		_, err := base64.StdEncoding.DecodeString(encoded)
		return hasPrefix && err == nil
	})
}
