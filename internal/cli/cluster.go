package cli

import (
	"errors"
	"fmt"

	"github.com/genscore/genscore/internal/store/sqldb"
)

// The values of --role.
const (
	roleAll    = "all"
	roleAPI    = "api"
	roleWorker = "worker"
)

// checkCluster rejects combinations of flags that cannot work.
func (c *config) checkCluster() error {
	isSplitRole := c.Role == roleAPI || c.Role == roleWorker
	switch {
	case isSplitRole && c.DatabaseURL == "":
		return fmt.Errorf("--role %s needs --database-url, since SQLite serves one process; "+
			"set it to a PostgreSQL database, or omit --role", c.Role)
	case isSplitRole && c.BlobURL == "":
		return fmt.Errorf("--role %s needs --blob-url, since other processes cannot read --data-dir; "+
			"set it to s3://BUCKET/PREFIX, or omit --role", c.Role)
	case c.Role == roleWorker && c.JobWorkers == 0:
		return errors.New("--role worker with --job-workers 0 would do nothing; raise --job-workers")
	case c.DatabaseConnections < sqldb.MinConnections:
		return fmt.Errorf("--database-connections must be %d or more", sqldb.MinConnections)
	case c.BackupTo != "" && c.DatabaseURL+c.BlobURL != "":
		return errors.New("--backup-to copies only a store that is all in --data-dir; " +
			"back up PostgreSQL with pg_dump, and a bucket with its own tools")
	}
	return nil
}

// getWorkerCount returns the number of jobs that this process runs concurrently.
func (c *config) getWorkerCount() int {
	if c.Role == roleAPI {
		return 0
	}
	return c.JobWorkers
}
