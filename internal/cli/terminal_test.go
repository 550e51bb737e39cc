package cli

import (
	"encoding/json/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/genscore/genscore/internal/progress"
)

func TestProgressBarIsDelayedAndErased(t *testing.T) {
	for elapsed, expected := range map[time.Duration]string{
		progressInterval / 2: "",
		progressInterval * 3 / 2: "\rscoring [###############...............]  50% 0 s" +
			"\r" + strings.Repeat(" ", 49) + "\r",
	} {
		synctest.Test(t, func(t *testing.T) {
			var terminal strings.Builder
			ctx, erase := showProgressBar(t.Context(), &terminal)
			progress.Report(ctx, 0.5)
			time.Sleep(elapsed)
			if erase(); terminal.String() != expected {
				t.Errorf("after %v the output is %q, expected %q", elapsed, terminal.String(), expected)
			}
		})
	}
}

func TestEscapedJSONDecodesToSameText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, decoded := rapid.String().Draw(t, "text"), ""
		encoded, err := json.Marshal(text)
		if err == nil {
			err = json.Unmarshal([]byte(escapeText(string(encoded))), &decoded)
		}
		if err != nil || decoded != text {
			t.Fatalf("%q became %q: %v", text, decoded, err)
		}
	})
}
