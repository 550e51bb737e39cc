//go:build !(amd64 || arm64) || purego

package simd

func detectImplementations() []*Implementation { return nil }
