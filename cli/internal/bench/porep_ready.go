package bench

import (
	"context"
	"errors"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/hostmem"
	"github.com/provegraph/provegraph/internal/workload"
	"github.com/provegraph/provegraph/stages"
)

// assignments are the two that the [Ready] mode proves in turn. They have no
// c, which the card computes from a and b.
type assignments struct {
	values [2]stages.Values
	pinned bool
	free   func() error // nil until they are made
}

// prepare makes them in pinned or pageable memory, unless they are there.
func (a *assignments) prepare(ctx context.Context, backend *gpu.Backend, circuit *workload.PoRep, pinned bool) error {
	if a.free != nil && a.pinned == pinned {
		return nil
	}
	if err := a.close(); err != nil {
		return err
	}
	n := circuit.Variables()
	size := int64(len(a.values)*3*n) * arith.ScalarSize
	var memory []byte
	if a.pinned = pinned; pinned {
		block, err := backend.Pin(size)
		if err != nil {
			return err
		}
		memory, a.free = block.Bytes(), block.Close
	} else {
		var err error
		if memory, err = hostmem.Map(size); err != nil {
			return err
		}
		a.free = func() error { return hostmem.Unmap(memory) }
	}
	for i := range a.values {
		own := arith.Scalars(memory)[3*n*i:]
		a.values[i] = stages.Values{Witness: own[:n], A: own[n : 2*n], B: own[2*n : 3*n]}
		synthesis := workload.Synthesis{PoRep: circuit, Seed: workload.Stream(100 + i), Parallel: true}
		if err := synthesis.Synthesize(ctx, nil, a.values[i]); err != nil {
			return errors.Join(err, a.close())
		}
	}
	return nil
}

func (a *assignments) close() error {
	free := a.free
	if *a = (assignments{}); free == nil {
		return nil
	}
	return free()
}
