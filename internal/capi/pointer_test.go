package capi

import (
	"testing"
	"unsafe"

	"github.com/sourcegraph/conc"
	"github.com/stretchr/testify/require"
)

// dangle gives a field the address that Rust gives an empty vector.
func dangle[T any](field **T) { *(*uintptr)(unsafe.Pointer(field)) = 8 }

// atEveryDepth calls f on new stacks that are ever fuller, so that they move at
// each point of it in turn.
func atEveryDepth(f func()) {
	var descend func(depth int)
	descend = func(depth int) {
		if depth > 0 {
			descend(depth - 1)
		} else {
			f()
		}
	}
	for depth := range 1000 {
		var wg conc.WaitGroup
		wg.Go(func() { descend(depth) })
		wg.Wait()
	}
}

func TestEmptyVectorsFromRust(t *testing.T) {
	l := newLibrary(t, onCPU)
	key := openKey(t, l, bitsFile("circuit.params"), false)
	t.Run("c may be one", func(t *testing.T) {
		c := newCall(t, 1)
		dangle(&c.assignments[0].C)
		var err error
		atEveryDepth(func() { _, err = c.batch().check(l.keys.get(*key).file.Counts()) })
		require.NoError(t, err)
		require.NoError(t, c.prove(t, l, key))
		c.requireExpected(t)
	})
	t.Run("an assignment of nothing else is refused", func(t *testing.T) {
		c := newCall(t, 1)
		a := &c.assignments[0]
		*a = Assignment{}
		for _, d := range []*Density{&a.AAux, &a.BInput, &a.BAux} {
			dangle(&d.Words)
		}
		dangle(&a.A)
		dangle(&a.B)
		dangle(&a.Inputs)
		dangle(&a.Aux)
		var err error
		atEveryDepth(func() { err = c.prove(t, l, key) })
		requireBadInput(t, err, "it has 0 inputs")
	})
	t.Run("one that claims a length is refused", func(t *testing.T) {
		c := newCall(t, 1)
		dangle(&c.assignments[0].Aux)
		requireBadInput(t, c.prove(t, l, key), "outside the process's memory")
	})
}
