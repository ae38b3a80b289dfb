package device

import (
	"context"
	"errors"
	"fmt"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device/internal/card"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/libcuda"
)

// SumUnderOnes returns, for each of up to ten vectors of bits, the sums of the named sets' points
// under its ones. That takes one addition for each point, however many vectors there are.
//
// The vectors lie in equal parts of bits. Each has a bit for every element of the sets' vector,
// as at the start of a packed vector. On the CPU the error is [ErrNeedsCard].
func (s *Slot) SumUnderOnes(ctx context.Context, bits Vector, count int, sets ...string) ([][]curve.Point, error) {
	im, err := s.onCard(ctx)
	if err == nil {
		bits, err = s.held(bits)
	}
	switch {
	case err != nil:
		return nil, err
	case count < 1 || count > libcuda.MaxBitVectors || bits.Len%count != 0:
		return nil, fmt.Errorf("%d scalars cannot hold %d vectors of bits: there may be from 1 to %d, of one length", bits.Len, count, libcuda.MaxBitVectors)
	case s.inScratch(bits):
		return nil, errors.New("the bits lie in the slot's scratch area, which an MSM overwrites")
	}
	terms := card.Terms{Scalars: bits.Device, BitVectors: count, BitStride: bits.Len / count * arith.ScalarSize}
	indices := make([]int, len(sets))
	for n, name := range sets {
		if indices[n], err = lookUp("point set", s.spec().Points, name); err != nil {
			return nil, err
		}
		terms.Variables = max(terms.Variables, s.spec().vector(s.spec().Points[indices[n]].Vector).Len)
		if terms.Variables > 8*terms.BitStride {
			return nil, fmt.Errorf("the set %q needs %d bits, and each vector has %d", name, terms.Variables, 8*terms.BitStride)
		}
	}
	all, err := im.kernels.MSM(ctx, cardTurn{s.turn, im.crew}, terms, im.queries(indices)...)
	if err != nil {
		return nil, err
	}
	return splitEvenly(all, count), nil
}
