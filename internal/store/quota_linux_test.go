package store

import (
	"bytes"
	"syscall"
	"testing"

	"github.com/genscore/genscore/internal/problem"
)

// SQLite gives the same code for EFBIG, which RLIMIT_FSIZE causes, as for EDQUOT.
func TestExceededQuotaIsInsufficientStorage(t *testing.T) {
	s, large := newSQLiteStore(t), newTestResult("large", "key")
	large.Document = bytes.Repeat([]byte(" "), 8<<20)
	var limit syscall.Rlimit
	requireNoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	requireNoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 4 << 20, Max: limit.Max}))
	err := s.SaveResult(t.Context(), large)
	requireNoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	if problem.KindOf(err) != problem.Full {
		t.Errorf("got %v, expected problem.Full", err)
	}
	requireNoError(t, s.SaveResult(t.Context(), large))
}
