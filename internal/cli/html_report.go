package cli

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/genscore/genscore/internal/engine"
	"github.com/genscore/genscore/internal/estimators"
	"github.com/genscore/genscore/internal/web"
)

// checkHTMLPath runs before the scores are computed. It refuses a missing directory, and to overwrite an input.
func checkHTMLPath(path string, inputs []inputFile) error {
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return fmt.Errorf("--html: %w; create that directory first", err)
	}
	if output, err := os.Stat(path); err == nil {
		for _, file := range inputs {
			if input, err := os.Stat(file.path); err == nil && os.SameFile(input, output) {
				return fmt.Errorf("--html: %s is the input %s; choose another file name", path, file.input)
			}
		}
	}
	return nil
}

func writeHTMLFile(path string, result *engine.Result, registry *estimators.Registry) error {
	var content bytes.Buffer
	err := web.Report{Result: result, Preview: result.BuildPreview(), Estimators: registry.All()}.WriteHTML(&content)
	if err == nil {
		//nolint:gosec // A report is made for sharing, so the umask decides.
		err = os.WriteFile(path, content.Bytes(), 0o666)
	}
	if err != nil {
		return fmt.Errorf("--html: %w", err)
	}
	return nil
}

// renderHTMLCommand is the interface of Python's Result.to_html. It reads {"result": ..., "preview": ...} from standard
// input, and writes the HTML file.
type renderHTMLCommand struct{}

func (renderHTMLCommand) run(c *config, stdin io.Reader, stdout io.Writer) error {
	var input struct {
		Result  jsontext.Value `json:"result"`
		Preview jsontext.Value `json:"preview"`
	}
	if err := json.UnmarshalRead(stdin, &input, estimators.JSONOptions); err != nil {
		return fmt.Errorf("reading standard input: %w", err)
	}
	report := web.Report{Result: input.Result, Preview: input.Preview, Estimators: c.newEngine().Registry.All()}
	return report.WriteHTML(stdout)
}
