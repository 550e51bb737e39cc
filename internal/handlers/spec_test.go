package handlers_test

import (
	"net/http"
	"testing"

	"github.com/go-chi/chi/v5"
)

func TestEveryRouteIsInTheSpec(t *testing.T) {
	spec, err := loadSpec()
	requireNoError(t, err)
	routes := newTestServer(t, newGapRegistry()).Config.Handler.(chi.Routes)
	requireNoError(t,
		chi.Walk(routes, func(method, route string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
			if path := spec.Paths.Value(route); path == nil || path.GetOperation(method) == nil {
				t.Errorf("%s %s is not described in api/parts", method, route)
			}
			return nil
		}))
}
