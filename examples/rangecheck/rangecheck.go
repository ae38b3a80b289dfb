package main

import (
	"context"
	_ "embed"
	"encoding/binary"
	"fmt"
	"math/big"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

//go:generate sh -c "${DOLLAR}{NVCC:-nvcc} -ptx -arch=compute_75 -o kernel.ptx kernel.cu"
//go:embed kernel.ptx
var ptx []byte

var countOutside = device.Program{Image: ptx, Kernel: "count_outside"}

// rangeCheck passes its input on, so it fits on the edge after the upload. It
// holds the GPU mutex, which gives it a stream and scratch memory. It expands a packed
// witness before its kernel reads that, and declares so.
var rangeCheck = stage.Define("range-check", "refuses a witness with values outside the scalar field", stage.NoOptions{},
	func(stage.NoOptions) (stage.Stage[stages.Uploaded, stages.Uploaded], error) {
		return stage.Func(run, stage.Fixed(stage.GPU, 1), stage.Sized(stage.HostMemory, expandedBytes)), nil
	}).WithCapabilities(gpu.PackedWitness)

func expandedBytes(p stages.Partition) int64 {
	if !p.Key.Plan().Takes(gpu.PackedWitness) {
		return 0
	}
	return device.VectorBytes(p.Key.Groth16().Variables)
}

func run(ctx context.Context, item stage.Item, in stages.Uploaded) (stages.Uploaded, error) {
	slot, err := gpu.SlotOf(item)
	if err != nil {
		return in, err
	}
	witness, err := slot.Expand(ctx, in.Witness)
	if err != nil {
		return in, err
	}
	r, outside := modulus(slot.Key().Groth16().Curve), 0
	if witness.Device == 0 {
		outside = countOnHost(witness.Host, r)
	} else if outside, err = countOnCard(ctx, slot, witness, r); err != nil {
		return in, err
	}
	if outside > 0 {
		return in, &groth16.InputError{Err: fmt.Errorf("%d witness value(s) are outside the scalar field", outside)}
	}
	return in, nil
}

func countOnCard(ctx context.Context, slot *gpu.Slot, witness device.Vector, r curve.Scalar) (int, error) {
	kernel, err := slot.Device().Kernel(&countOutside)
	if err != nil {
		return 0, err
	}
	counter, result := slot.Scratch().Ptr, make([]byte, 4)
	err = slot.Run(ctx, "count outside", func(s *cuda.Stream) {
		s.Fill(counter, 0, 1)
		s.Launch(kernel, cuda.Cover(witness.Len, 256), uint64(witness.Device), uint64(witness.Len), uint64(counter), r[0], r[1], r[2], r[3])
		s.CopyOut(result, counter)
	})
	return int(binary.LittleEndian.Uint32(result)), err
}

func countOnHost(witness []curve.Scalar, r curve.Scalar) (outside int) {
	for _, value := range witness {
		if !value.Less(r) {
			outside++
		}
	}
	return outside
}

func modulus(c curve.Curve) curve.Scalar {
	r := c.ScalarFromBig(big.NewInt(-1))
	r[0]++ // r is odd, so nothing carries
	return r
}
