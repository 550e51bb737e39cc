package cli

import (
	"encoding/json/v2"
	"fmt"
	"math"

	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/estimators"
)

// formatNamedCopies returns a paragraph with the near copies among the suspects of memorization, or "" unless there
// are some and all rows came from named files.
func formatNamedCopies(result *engine.Result, files []inputFile) string {
	names := map[string][]string{}
	for _, file := range files {
		names[file.input] = append(names[file.input], file.rowNames...)
	}
	for _, input := range []string{estimators.Real, estimators.Generated} {
		if len(names[input]) != result.Inputs[input].Rows {
			return ""
		}
	}
	var fields struct {
		NearCopyRate float64 `json:"near_copy_rate"`
		Suspects     []struct {
			Generated int     `json:"generated"`
			Real      int     `json:"real"`
			Ratio     float64 `json:"ratio"`
		} `json:"suspects"`
	}
	if json.Unmarshal([]byte(result.Metrics["memorization"].String()), &fields) != nil {
		return ""
	}
	copyCount := int(math.Round(fields.NearCopyRate * float64(len(names[estimators.Generated]))))
	// The suspects are sorted by ratio, so the near copies come first.
	listed := fields.Suspects[:min(copyCount, len(fields.Suspects))]
	if len(listed) == 0 {
		return ""
	}
	text := fmt.Sprintf("\nNear copies (%d of %d):\n", len(listed), copyCount)
	for _, suspect := range listed {
		text += fmt.Sprintf("  generated %q, of real %q (distance ratio %.2g)\n",
			names[estimators.Generated][suspect.Generated], names[estimators.Real][suspect.Real], suspect.Ratio)
	}
	return text
}
