// Package arith is the arithmetic of BN254 and BLS12-381 on the CPU.
//
// Each algorithm is written once, with generics over gnark-crypto's types,
// behind interfaces that take raw memory and copy nothing. A point is affine,
// in Montgomery form, little-endian, with infinity as zeros. That is both a
// zkey's layout and gnark-crypto's, so a mapped file is used as it is.
//
// Slices of the wrong length are a bug in the caller, and panic.
package arith

import (
	"cmp"
	"fmt"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/sourcegraph/conc/panics"

	"github.com/provegraph/provegraph/internal/lanes"
)

// ID is a curve's place in the table in suites.go. A curve.Curve converts to it.
type ID uint8

// The supported curves.
const (
	BN254 ID = iota + 1
	BLS12381
)

// suite is everything that is instantiated for one curve.
type suite struct {
	fr      Field
	g1, g2  Group
	codecs  [2]Codec
	pairing Pairing
	lists   [2]func() Lists
}

// All lists the supported curves.
func All() []ID { return slices.Sorted(maps.Keys(table)) }

// Names returns the curve's usual name and then its other ones, or nil for an
// unknown curve. The caller must not change them.
func (id ID) Names() []string { return table[id].names }

func (id ID) suite() *suite {
	row, known := table[id]
	if !known {
		panic(fmt.Sprintf("arith: unknown curve %d", id))
	}
	return row.suite()
}

// Fr returns the scalar field.
func (id ID) Fr() Field { return id.suite().fr }

// ScalarBits returns the length of r in bits.
func (id ID) ScalarBits() int { return id.Fr().Modulus().Big().BitLen() }

// Group returns G1 for 1 and G2 for 2. A curve.Group converts to n.
func (id ID) Group(n int) Group {
	switch n {
	case 1:
		return id.suite().g1
	case 2:
		return id.suite().g2
	}
	panic(fmt.Sprintf("arith: unknown group %d", n))
}

// Lists returns the operations on lists of points of [ID.Group] n.
func (id ID) Lists(n int) Lists { return id.suite().lists[n-1]() }

// Pairing returns the pairing.
func (id ID) Pairing() Pairing { return id.suite().pairing }

// Parallel calls work on ranges that partition [0, n), at most one for each
// processor and none much shorter than grain, and waits for them all.
func Parallel(n, grain int, work func(lo, hi int)) {
	_ = TryParallel(n, grain, func(lo, hi int) error {
		work(lo, hi)
		return nil
	})
}

// TryParallel is like [Parallel], and returns the error of the lowest range
// that fails.
func TryParallel(n, grain int, work func(lo, hi int) error) error {
	if n == 0 {
		return nil
	}
	parts := min(runtime.GOMAXPROCS(0), n/grain)
	if parts <= 1 {
		return work(0, n)
	}
	// A sleeping processor can take longer to wake than a range takes. So the caller works
	// too, each takes the next range, and none waits for a goroutine that has not begun.
	var (
		taken   atomic.Int64
		left    sync.WaitGroup
		catcher panics.Catcher
	)
	errs := make([]error, parts)
	take := func() {
		// A page that a mapped file has lost then panics in the caller, which may
		// recover, instead of ending the process.
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
		for i := int(taken.Add(1)) - 1; i < parts; i = int(taken.Add(1)) - 1 {
			catcher.Try(func() { errs[i] = work(n*i/parts, n*(i+1)/parts) })
			left.Done()
		}
	}
	left.Add(parts)
	for range parts - 1 {
		go take()
	}
	take()
	left.Wait()
	catcher.Repanic()
	return cmp.Or(errs...)
}

// View is [lanes.View], which reinterprets a slice, for the packages above this one.
func View[To, From any](s []From) []To { return lanes.View[To](s) }

// bytesOf returns the memory of v, which may hold no pointers.
func bytesOf[T any](v *T) []byte { return View[byte](unsafe.Slice(v, 1)) }

func mustMatch(a, b int) {
	if a != b {
		panic(fmt.Sprintf("arith: lengths %d and %d differ", a, b))
	}
}
