package capi

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/bellman"
	"github.com/provegraph/provegraph/internal/arith"
)

// Density has a bit for each variable of a kind, lowest first.
type Density struct {
	Words      *uint64
	Bits, Ones uint
}

// Assignment is one partition as bellperson synthesizes it, in Montgomery form.
type Assignment struct {
	AAux, BInput, BAux Density
	A, B, C            *curve.Scalar // C is never read
	Rows               uint
	Inputs             *curve.Scalar
	InputCount         uint
	Aux                *curve.Scalar
	AuxCount           uint
}

// Batch is the arguments of one call: Count assignments, and as many r and s in
// Montgomery form.
type Batch struct {
	Assignments *Assignment
	Count       uint
	R, S        *curve.Scalar
}

// Proof is A, B and C in package groth16's layout.
type Proof [384]byte

// maxBatch is far above any real batch, and keeps a wild count from exhausting
// memory.
const maxBatch = 1 << 16

// job is a batch that has been checked against its key. Its vectors are still
// the caller's.
type job struct {
	density    bellman.Density
	partitions []*partition
	blindings  []groth16.Blinding
}

func (b Batch) check(c bellman.Counts) (job, error) {
	switch {
	case b.Count == 0 || b.Count > maxBatch:
		return job{}, badArgument("a batch must have from 1 to %d assignments, not %d", maxBatch, b.Count)
	case b.Assignments == nil || b.R == nil || b.S == nil:
		return job{}, badArgument("the assignments, r or s are null")
	}
	var j job
	fr, r, s := arith.BLS12381.Fr(), unsafe.Slice(b.R, b.Count), unsafe.Slice(b.S, b.Count)
	assignments := unsafe.Slice(b.Assignments, b.Count)
	for i := range assignments {
		a := assignments[i].read()
		if err := a.check(c); err != nil {
			return job{}, badArgument("assignment %d: %w", i, err)
		}
		if !r[i].Less(fr.Modulus()) || !s[i].Less(fr.Modulus()) {
			return job{}, badArgument("assignment %d: r or s is outside the scalar field", i)
		}
		if i == 0 {
			j.density = a.density()
		} else if !sameDensity(j.density, a.density(), c) {
			return job{}, badArgument("assignment %d: its densities differ from the first one's", i)
		}
		j.blindings = append(j.blindings, groth16.Blinding{R: fr.FromMontgomery(r[i]), S: fr.FromMontgomery(s[i])})
		j.partitions = append(j.partitions, &partition{
			inputs: unsafe.Slice(a.Inputs, a.InputCount), aux: unsafe.Slice(a.Aux, a.AuxCount),
			a: unsafe.Slice(a.A, a.Rows), b: unsafe.Slice(a.B, a.Rows), copied: make(chan struct{}),
		})
	}
	return j, nil
}

// read copies an assignment out of the caller's memory, without C.
func (a *Assignment) read() Assignment {
	density := func(d *Density) Density { return Density{pointerIn(&d.Words), d.Bits, d.Ones} }
	return Assignment{
		AAux: density(&a.AAux), BInput: density(&a.BInput), BAux: density(&a.BAux),
		A: pointerIn(&a.A), B: pointerIn(&a.B), Rows: a.Rows,
		Inputs: pointerIn(&a.Inputs), InputCount: a.InputCount, Aux: pointerIn(&a.Aux), AuxCount: a.AuxCount,
	}
}

func (a Assignment) check(c bellman.Counts) error {
	switch {
	case a.InputCount != uint(c.Inputs) || a.AuxCount != uint(c.Aux):
		return fmt.Errorf("it has %d inputs and %d aux variables, and the key has %d and %d: they are of different circuits",
			a.InputCount, a.AuxCount, c.Inputs, c.Aux)
	case a.Rows == 0 || a.Rows > uint(c.Domain):
		return fmt.Errorf("it has %d rows, and the key takes from 1 to %d", a.Rows, c.Domain)
	case a.A == nil || a.B == nil || a.Inputs == nil || a.BInput.Words == nil,
		a.AuxCount > 0 && (a.Aux == nil || a.AAux.Words == nil || a.BAux.Words == nil):
		return errors.New("a vector or a density is null")
	case a.AAux.Bits != a.AuxCount || a.BInput.Bits != a.InputCount || a.BAux.Bits != a.AuxCount:
		return fmt.Errorf("its densities have %d, %d and %d bits, not one for each variable", a.AAux.Bits, a.BInput.Bits, a.BAux.Bits)
	case a.InputCount+a.AAux.Ones != uint(c.A) || a.BInput.Ones+a.BAux.Ones != uint(c.B):
		return fmt.Errorf("it uses %d variables in A and %d in B, and the key has %d and %d points: they are of different circuits",
			a.InputCount+a.AAux.Ones, a.BInput.Ones+a.BAux.Ones, c.A, c.B)
	}
	return nil
}

func (a Assignment) density() bellman.Density {
	words := func(d Density) []uint64 { return unsafe.Slice(d.Words, (d.Bits+63)/64) }
	return bellman.Density{AAux: words(a.AAux), BInput: words(a.BInput), BAux: words(a.BAux)}
}
