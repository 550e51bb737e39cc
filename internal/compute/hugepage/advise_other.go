//go:build !linux

package hugepage

func adviseHugePages([]byte) {}
