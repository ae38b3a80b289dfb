package card

import (
	"bytes"
	"context"
	"errors"
	"math/big"
	"time"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device/internal/plan"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/libcuda"
)

// ProductRate times one run of a kernel that only multiplies in the base field,
// checks its result, and returns the products a second.
func (k *Kernels) ProductRate(ctx context.Context, l *Lane) (float64, error) {
	pair := k.curve.Generator(curve.G1).Mul(curve.Scalar{12345}).Bytes()
	size, carver := len(pair)/2, l.Scratch.Carve()
	in := carver.Take(2, size)

	// Each thread writes x y^rounds. That takes a few milliseconds on a card of any size.
	units := l.card.Context.Info().Multiprocessors
	grid := cuda.Grid{Blocks: min(units*units, int(l.Scratch.Size-carver.Used)/size/groupThreads), Threads: groupThreads}
	threads, rounds := grid.Blocks*groupThreads, 4*units
	out := carver.Take(threads, size)
	if err := l.copier.Upload(ctx, Transfer{}, in, pair, false); err != nil {
		return 0, err
	}
	var took time.Duration
	for range 2 { // the first run wakes the card up
		start := time.Now()
		if err := l.Run(ctx, "products", func(s *libcuda.Stream) { s.Launch(k.products, grid, u(out), u(in), u(rounds)) }); err != nil {
			return 0, err
		}
		took = time.Since(start)
	}
	got := make([]byte, threads*size)
	if err := l.copier.Download(ctx, Transfer{}, got, out); err != nil {
		return 0, err
	}

	group := arith.ID(k.curve).Group(1)
	p, plain := group.BaseModulus(), group.Coordinates(pair)
	want := new(big.Int).Exp(plain[1], big.NewInt(int64(rounds)), p)
	want.Mod(want.Mul(want, plain[0]), p)
	if group.Coordinates(got[:size])[0].Cmp(want) != 0 || !bytes.Equal(got[size:], got[:len(got)-size]) {
		return 0, errors.New("the card's products are wrong")
	}
	return float64(threads) * float64(rounds) / took.Seconds(), nil
}

// Windows returns the windows that an MSM would use.
func (k *Kernels) Windows(t Terms, q *Query, scratch int64) (plan.Windows, error) {
	s, _, err := k.plan(t, q, scratch)
	return s.windows, err
}
