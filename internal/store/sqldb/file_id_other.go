//go:build !linux

package sqldb

// getFileID is empty, so only its path distinguishes a SQLite database from a copy.
func getFileID(string) string { return "" }
