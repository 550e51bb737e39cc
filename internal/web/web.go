// Package web is the dashboard: static files that call the API from the browser, and the self-contained HTML report
// that is made from the same files. The directory third_party holds uPlot, unchanged from its npm package.
package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"strings"
	"time"
)

//go:embed static
var files embed.FS

// commonPolicy makes the browser refuse to parse any string as HTML, through Trusted Types.
const commonPolicy = "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// dashboardPolicy allows no origin but this server. Thumbnails are data URLs.
const dashboardPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; " +
	"connect-src 'self'; frame-ancestors 'none'; " + commonPolicy

// Handler serves the page at / and its files under /static/. It passes other paths to notFound.
func Handler(notFound http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		name := strings.TrimPrefix(r.URL.Path, "/")
		if name == "" {
			name = "static/index.html"
		}
		content, err := files.ReadFile(name)
		if err != nil {
			notFound.ServeHTTP(w, r)
			return
		}
		header := w.Header()
		header.Set("Content-Security-Policy", dashboardPolicy)
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cache-Control", "no-cache")
		header.Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(content)))
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	}
}
