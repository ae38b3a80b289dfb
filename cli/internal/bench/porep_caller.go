package bench

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"sync"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/bellman"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/capi"
	"github.com/provegraph/provegraph/internal/hostmem"
	"github.com/provegraph/provegraph/internal/workload"
	"github.com/provegraph/provegraph/stages"
)

// caller plays bellperson's part. It has two assignments in pageable memory,
// and partition i is the one of i's parity.
type caller struct {
	library *capi.Library
	key     capi.Handle
	vk      *groth16.VerifyingKey

	starting sync.Mutex

	memory      []byte // not resident until they are synthesized
	values      [2]stages.Values
	assignments [2]capi.Assignment
	public      [2][]groth16.Scalar
}

func newCaller(circuit *workload.PoRep, vk *groth16.VerifyingKey) (c *caller, err error) {
	c = &caller{vk: vk}
	n, shape, d := circuit.Variables(), circuit.Shape(), circuit.Density()
	if c.memory, err = hostmem.Map(int64(len(c.values)*3*n) * arith.ScalarSize); err != nil {
		return nil, err
	}
	density := func(words []uint64, count int) capi.Density {
		d := capi.Density{Words: &words[0], Bits: uint(count)}
		for _, word := range words {
			d.Ones += uint(bits.OnesCount64(word))
		}
		return d
	}
	for i := range c.values {
		own := arith.Scalars(c.memory)[3*n*i:]
		c.values[i] = stages.Values{Witness: own[:n], A: own[n : 2*n], B: own[2*n : 3*n]}
		c.assignments[i] = capi.Assignment{
			AAux: density(d.AAux, shape.Aux), BInput: density(d.BInput, shape.Inputs), BAux: density(d.BAux, shape.Aux),
			A: &own[n], B: &own[2*n], Rows: uint(n),
			Inputs: &own[0], InputCount: uint(shape.Inputs), Aux: &own[shape.Inputs], AuxCount: uint(shape.Aux),
		}
	}
	return c, nil
}

func (c *caller) close() error { return errors.Join(c.library.Close(), hostmem.Unmap(c.memory)) }

func (c *caller) synthesize(ctx context.Context, circuit *workload.PoRep) error {
	for i, v := range c.values {
		if err := (workload.Synthesis{PoRep: circuit, Seed: workload.Stream(100 + i), Parallel: true}).Synthesize(ctx, nil, v); err != nil {
			return err
		}
		c.public[i] = append(c.public[i], v.Witness[1:c.assignments[i].InputCount]...)
		arith.BLS12381.Fr().ToMontgomeryVector(v.Witness, v.Witness)
	}
	return nil
}

// batch returns count partitions from first on, with new r and s.
func (c *caller) batch(first, count int) capi.Batch {
	assignments, r, s := make([]capi.Assignment, count), make([]groth16.Scalar, count), make([]groth16.Scalar, count)
	for i := range assignments {
		assignments[i], r[i], s[i] = c.assignments[(first+i)%2], arith.BLS12381.Fr().Random(), arith.BLS12381.Fr().Random()
	}
	return capi.Batch{Assignments: &assignments[0], Count: uint(count), R: &r[0], S: &s[0]}
}

func (c *caller) prove(ctx context.Context, mode Mode, first int, proofs []capi.Proof) error {
	if mode == oneCall {
		return c.library.Prove(ctx, c.batch(first, len(proofs)), &c.key, &proofs[0])
	}
	// After a failure, closing the library ends what is still pending.
	pending := make([]capi.Handle, len(proofs))
	if err := c.start(ctx, first, pending); err != nil {
		return err
	}
	for i, h := range pending {
		if err := c.library.Finalize(h, &proofs[i]); err != nil {
			return err
		}
	}
	return nil
}

// start starts one proof's partitions before any of the next one's. Otherwise
// two proofs would end together, and the time between ends would mean nothing.
func (c *caller) start(ctx context.Context, first int, pending []capi.Handle) error {
	c.starting.Lock()
	defer c.starting.Unlock()
	for i := range pending {
		if err := c.library.Start(ctx, c.batch(first+i, 1), &c.key, &pending[i]); err != nil {
			return err
		}
	}
	return nil
}

// verify checks the proofs as the caller received them.
func (c *caller) verify(proofs []capi.Proof) error {
	for i, p := range proofs {
		pointA, errA := bellman.Curve.PointFromBytes(groth16.G1, p[:96])
		pointB, errB := bellman.Curve.PointFromBytes(groth16.G2, p[96:288])
		pointC, errC := bellman.Curve.PointFromBytes(groth16.G1, p[288:])
		if err := errors.Join(errA, errB, errC, groth16.Verify(c.vk, c.public[i%2], groth16.Proof{A: pointA, B: pointB, C: pointC})); err != nil {
			return fmt.Errorf("partition %d: %w", i, err)
		}
	}
	return nil
}
