package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/big"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/gpu/arena"
	"github.com/provegraph/provegraph/internal/gpu/card"
	"github.com/provegraph/provegraph/internal/workload"
)

// errWrong is the error for a result that fails its check.
var errWrong = errors.New("the card's result is wrong")

// rig is a card with the scratch area that a prover would give it.
type rig struct {
	card    *card.Card
	copier  *card.Copier
	lane    *card.Lane
	room    card.Region
	repeats int
	close   func() error
}

func openRig(path string, ordinal, repeats int) (_ *rig, err error) {
	driver, err := cuda.Load(path)
	if err != nil {
		return nil, err
	}
	c, err := card.Open(driver, ordinal)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, c.Close())
		}
	}()
	free, _, err := c.Context.Memory()
	if err != nil {
		return nil, err
	}
	size := arena.Align(free - free/16)
	staging, scratch := card.Share(size, 1)
	if size <= staging+scratch {
		return nil, fmt.Errorf("the card has only %s free", bytesText(free))
	}
	crew, err := c.NewCrew(size-staging-scratch, staging, scratch, 1)
	if err != nil {
		return nil, err
	}
	return &rig{
		card: c, copier: crew.Copier, lane: crew.Lanes[0], room: crew.Room, repeats: repeats,
		close: func() error { return errors.Join(crew.Close(), c.Close()) },
	}, nil
}

func (r *rig) fits(c *card.Carver) error {
	if c.Used > r.room.Size {
		return fmt.Errorf("it needs %s on the card, and there is %s", bytesText(c.Used), bytesText(r.room.Size))
	}
	return nil
}

// inPieces calls work on consecutive ranges of n scalars, with room for each.
func inPieces(n int, work func(piece []groth16.Scalar, first int) error) error {
	buffer := make([]groth16.Scalar, min(n, 1<<22))
	for first := 0; first < n; first += len(buffer) {
		if err := work(buffer[:min(len(buffer), n-first)], first); err != nil {
			return err
		}
	}
	return nil
}

func (r *rig) upload(ctx context.Context, to cuda.Ptr, n int, at func(int) groth16.Scalar) error {
	return inPieces(n, func(piece []groth16.Scalar, first int) error {
		workload.Fill(piece, first, at)
		return r.copier.Upload(ctx, card.Transfer{}, to.Add(int64(first)*arith.ScalarSize), arith.Bytes(piece), false)
	})
}

// dot returns the sum of the Montgomery products of x and y. It overwrites x.
func dot(fr arith.Field, x, y []groth16.Scalar) groth16.Scalar {
	fr.MulVector(x, x, y)
	for len(x) > 1 {
		half := len(x) / 2
		fr.AddVector(x[:half], x[:half], x[len(x)-half:])
		x = x[:len(x)-half]
	}
	return x[0]
}

// ceiling measures the products a second in a curve's base field.
func (r *rig) ceiling(ctx context.Context, c groth16.Curve) (float64, error) {
	kernels, err := r.card.Kernels(c)
	if err != nil {
		return 0, err
	}
	units := r.card.Context.Info().Multiprocessors
	threads, rounds := units*units/2*256, 4*units // a few milliseconds, on a card of any size
	pair := c.Generator(groth16.G1).Mul(groth16.Scalar{12345}).Bytes()
	size, carver := len(pair)/2, r.room.Carve()
	in, out := carver.Take(2, size), carver.Take(threads, size)
	if err := errors.Join(r.fits(carver), r.copier.Upload(ctx, card.Transfer{}, in, pair, false)); err != nil {
		return 0, err
	}
	took, err := measure(r.repeats, func() error {
		return r.lane.Run(ctx, "products", func(s *cuda.Stream) { kernels.Products(s, out, in, threads, rounds) })
	})
	got := make([]byte, threads*size)
	if err := errors.Join(err, r.copier.Download(ctx, card.Transfer{}, got, out)); err != nil {
		return 0, err
	}

	group := arith.ID(c).Group(1)
	p, plain := group.BaseModulus(), group.Coordinates(pair)
	want := new(big.Int).Exp(plain[1], big.NewInt(int64(rounds)), p)
	want.Mod(want.Mul(want, plain[0]), p)
	if group.Coordinates(got[:size])[0].Cmp(want) != 0 || !bytes.Equal(got, bytes.Repeat(got[:size], threads)) {
		return 0, errWrong
	}
	return float64(threads) * float64(rounds) / took.Seconds(), nil
}
