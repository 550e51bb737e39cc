// Package heap prepares the heap of the process when it is imported.
package heap
