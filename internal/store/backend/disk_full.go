package backend

import (
	"errors"
	"syscall"

	"github.com/genscore/genscore/internal/problem"
)

// TranslateDiskFull converts ENOSPC and EDQUOT to a problem, and returns other errors unchanged.
func TranslateDiskFull(err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return problem.New(problem.Full, "", "the server's disk is full, so nothing of this request was stored; "+
			"delete datasets or free space under --data-dir, then send it again")
	}
	return err
}
