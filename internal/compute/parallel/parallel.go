// Package parallel runs loops on all cores. Numerical code starts goroutines only through it, so that a panic fails
// only one request.
package parallel

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
)

// PanicError is a recovered panic.
type PanicError struct {
	Value any
	Stack []byte
}

func (p *PanicError) Error() string { return fmt.Sprintf("panic: %v\n%s", p.Value, p.Stack) }

// RecoverPanic runs fn and returns its error, or its panic as a *PanicError.
// That includes the fault of reading a mapped file that has been truncated.
func RecoverPanic(fn func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if value := recover(); value != nil {
			err = &PanicError{Value: value, Stack: debug.Stack()}
		}
	}()
	return fn()
}

// Start runs fn in a new goroutine. The caller must call wait, which returns the error or the panic of fn.
func Start(fn func() error) (wait func() error) {
	done := make(chan error, 1)
	go func() { done <- RecoverPanic(fn) }()
	return func() (err error) {
		Wait(func() { err = <-done })
		return err
	}
}

// For calls body concurrently for every i in [0, n), dispatching the indices in ascending order. It stops at the first
// error or panic, or when ctx is done. All loops of the process, nested ones too, share the cores, so a loop may run on
// its caller alone: body may wait for a lower index, but not for a higher one.
func For(ctx context.Context, n int, body func(i int) error) error {
	noScratch := func() struct{} { return struct{}{} }
	return ForWithScratch(ctx, n, noScratch, func(_ struct{}, i int) error { return body(i) })
}

// ForWithScratch is For with a scratch value for each goroutine. It creates at most GOMAXPROCS of them.
func ForWithScratch[S any](ctx context.Context, n int, newScratch func() S, body func(scratch S, i int) error) error {
	if n <= 0 {
		return ctx.Err()
	}
	l := loop[S]{n: int64(n), coreCount: int64(runtime.GOMAXPROCS(0)), newScratch: newScratch, body: body}
	return l.run(ctx)
}

// SumRanges returns the sum of sumRange over the ranges of ForRanges, added in order. It is for passes that are too
// short to be canceled.
func SumRanges(n, size int, sumRange func(from, to int) float64) (sum float64) {
	if n <= size {
		return sumRange(0, n)
	}
	sums := make([]float64, (n+size-1)/size)
	if err := ForRanges(context.Background(), n, size, func(from, to int) error {
		sums[from/size] = sumRange(from, to)
		return nil
	}); err != nil {
		panic(err) // The loop fails only by a panic.
	}
	for _, partial := range sums {
		sum += partial
	}
	return sum
}

// ForRanges splits [0, n) into ranges of the given size and calls body concurrently for each. The ranges do not depend
// on the number of cores, so neither do sums that are accumulated by range.
func ForRanges(ctx context.Context, n, size int, body func(from, to int) error) error {
	return For(ctx, (n+size-1)/size, func(i int) error { return body(i*size, min(n, (i+1)*size)) })
}
