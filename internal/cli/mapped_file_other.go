//go:build !unix

package cli

import (
	"errors"
	"os"
)

func mapCopyOnWrite(*os.File, int64) ([]byte, error) { return nil, errors.ErrUnsupported }
