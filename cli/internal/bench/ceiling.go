package bench

import (
	"bytes"
	"cmp"
	"context"
	"math/big"
	"strings"
	"time"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/arith"
)

// ceiling times a kernel that only multiplies in a curve's base field, checks its result, and
// returns the median of the products a second. That bounds the speed of every MSM.
func (r *rig) ceiling(ctx context.Context, c curve.Curve) (float64, error) {
	const blockThreads, header = 128, 256 // as in probe.cuh; the bytes for the kernel's input
	unit, card := strings.ReplaceAll(c.String(), "-", "")+"_fr", r.backend.Devices()[0]
	image, err := cuda.Images.ReadFile("images/" + unit + ".fatbin")
	if err != nil {
		return 0, err
	}
	kernel, err := card.Kernel(&device.Program{Image: image, Kernel: unit + "_products"})
	if err != nil {
		return 0, err
	}
	// Each thread writes x y^rounds. That takes a few milliseconds on a card of any size.
	_, units := card.Hardware()
	pair := c.Generator(curve.G1).Mul(curve.Scalar{12345}).Bytes()
	size, rounds := len(pair)/2, 4*units
	var rates []float64
	var got []byte
	if err := r.with(ctx, device.Spec{Curve: c}, func(slot *device.Slot, _ time.Duration) error {
		scratch := slot.Scratch()
		grid := cuda.Grid{Blocks: min(units*units, int(scratch.Size-header)/size/blockThreads), Threads: blockThreads}
		threads, in, out := grid.Blocks*blockThreads, scratch.Ptr, scratch.Ptr.Add(header)
		err := slot.Run(ctx, "factors", func(s *cuda.Stream) { s.CopyIn(in, pair) })
		for range 1 + r.repeats { // the first run wakes the card up
			start := time.Now()
			err = cmp.Or(err, slot.Run(ctx, "products", func(s *cuda.Stream) { s.Launch(kernel, grid, uint64(out), uint64(in), uint64(rounds)) }))
			rates = append(rates, float64(threads)*float64(rounds)/time.Since(start).Seconds())
		}
		got = make([]byte, threads*size)
		return cmp.Or(err, slot.Run(ctx, "result", func(s *cuda.Stream) { s.CopyOut(got, out) }))
	}); err != nil {
		return 0, err
	}

	group := arith.ID(c).Group(int(curve.G1))
	p, plain := group.BaseModulus(), group.Coordinates(pair)
	want := new(big.Int).Exp(plain[1], big.NewInt(int64(rounds)), p)
	want.Mod(want.Mul(want, plain[0]), p)
	if group.Coordinates(got[:size])[0].Cmp(want) != 0 || !bytes.Equal(got[size:], got[:len(got)-size]) {
		return 0, errWrong
	}
	return median(rates[1:]), nil
}
