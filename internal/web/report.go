package web

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/genscore/genscore/internal/estimators"
)

// Report is the data of a self-contained HTML file.
type Report struct {
	// Result and Preview encode as the replies of GET /v1/results/{id} and of its preview.
	Result     any                     `json:"result"`
	Preview    any                     `json:"preview"`
	Estimators []*estimators.Estimator `json:"estimators"`
}

// WriteHTML writes the dashboard's result view as one file that makes no request.
func (r Report) WriteHTML(w io.Writer) error {
	head, err := getReportHead()
	if err != nil {
		return err
	}
	encoded, err := estimators.Marshal(r)
	if err != nil {
		return err
	}
	// With < escaped, no string in the data can end its script element.
	data := jsontext.Value(encoded)
	if err := data.Format(jsontext.EscapeForHTML(true)); err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, reportTemplate, head, data)
	return err
}

const reportTemplate = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>genscore result</title>
%s
</head>
<body>
<main><noscript>This report needs JavaScript.</noscript></main>
<script type="application/json" id="data">%s</script>
</body>
</html>
`

const reportEntryModule = "static/result/offline.js"

var reportStyleSheets = []string{
	"static/third_party/uPlot.min.css", "static/base.css", "static/parts.css", "static/result/report.css",
}

// getReportHead returns the content security policy, the styles and the scripts. An import map resolves each module
// to a data URL, so the file runs the dashboard's own modules without a bundler.
var getReportHead = sync.OnceValues(func() (string, error) {
	moduleURLs := map[string]string{}
	if err := addModule(moduleURLs, reportEntryModule); err != nil {
		return "", err
	}
	importMap, err := json.Marshal(map[string]any{"imports": moduleURLs}, json.Deterministic(true))
	if err != nil {
		return "", err
	}
	styles, err := concatenateFiles(reportStyleSheets...)
	if err != nil {
		return "", err
	}
	library, err := concatenateFiles("static/third_party/uPlot.iife.min.js")
	if err != nil {
		return "", err
	}
	license, err := concatenateFiles("static/third_party/uPlot.LICENSE.txt")
	entry := fmt.Sprintf("import %q;", reportEntryModule)
	policy := fmt.Sprintf("default-src 'none'; script-src data: %s %s %s; style-src %s; img-src data:; %s",
		hashSource(string(importMap)), hashSource(library), hashSource(entry), hashSource(styles), commonPolicy)
	return fmt.Sprintf(`<meta http-equiv="Content-Security-Policy" content="%s">
<style>%s</style>
<!-- uPlot: %s -->
<script>%s</script>
<script type="importmap">%s</script>
<script type="module">%s</script>`, policy, styles, license, library, importMap, entry), err
})

var relativeImportPattern = regexp.MustCompile(`from "\.\.?/[^"]+"`)

// addModule adds the data URLs of a module and of all that it imports. A data URL is no base for a relative import,
// so each becomes the imported file's name, which the import map resolves.
func addModule(moduleURLs map[string]string, name string) error {
	if _, isAdded := moduleURLs[name]; isAdded {
		return nil
	}
	source, err := concatenateFiles(name)
	var imports []string
	source = relativeImportPattern.ReplaceAllStringFunc(source, func(clause string) string {
		imported := path.Join(path.Dir(name), strings.Split(clause, `"`)[1])
		imports = append(imports, imported)
		return fmt.Sprintf("from %q", imported)
	})
	moduleURLs[name] = "data:text/javascript;base64," + base64.StdEncoding.EncodeToString([]byte(source))
	for _, imported := range imports {
		if err == nil {
			err = addModule(moduleURLs, imported)
		}
	}
	return err
}

// concatenateFiles normalizes line breaks as an HTML parser does, or a checkout with CRLF would break the hashes.
func concatenateFiles(names ...string) (string, error) {
	var text strings.Builder
	for _, name := range names {
		content, err := files.ReadFile(name)
		if err != nil {
			return "", err
		}
		text.Write(content)
	}
	return strings.ReplaceAll(text.String(), "\r\n", "\n"), nil
}

func hashSource(source string) string {
	digest := sha256.Sum256([]byte(source))
	return "'sha256-" + base64.StdEncoding.EncodeToString(digest[:]) + "'"
}
