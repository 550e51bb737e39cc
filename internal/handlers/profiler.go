package handlers

import (
	"net/http/pprof"

	"github.com/go-chi/chi/v5"
)

// routeProfiler omits pprof.Cmdline, because the command line may hold the token and passwords.
func routeProfiler(router chi.Router) {
	router.Get("/debug/pprof/*", pprof.Index)
	router.Get("/debug/pprof/profile", pprof.Profile)
	router.Get("/debug/pprof/trace", pprof.Trace)
}
