package device

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/sourcegraph/conc/iter"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device/internal/cpu"
)

// MSM returns, for each of the named point sets, the sum of its points times the
// terms, which the device must hold. Neighbouring sets with the same layout share
// one sort. On a card the slot is yielded between batches to more urgent work.
func (s *Slot) MSM(ctx context.Context, terms Terms, sets ...string) (sums []curve.Point, err error) {
	held := s.heldOrPacked
	if terms.class == everyTerm { // the kernels take only the split of a packed vector
		held = s.held
	}
	if terms.Scalars, err = held(terms.Scalars); err != nil {
		return nil, err
	}
	indices, err := s.spec().setsFor(terms, sets)
	if err != nil {
		return nil, err
	}
	if s.inScratch(terms.Scalars) {
		return nil, errors.New("the scalars lie in the slot's scratch area, which an MSM overwrites")
	}
	im, _, err := s.ready(ctx)
	if err != nil {
		return nil, err
	}
	return im.msm(ctx, s.turn, terms, indices)
}

// setsFor looks up the sets of an MSM, and checks that the terms suit them.
func (s *Spec) setsFor(terms Terms, names []string) ([]int, error) {
	indices := make([]int, len(names))
	for n, name := range names {
		i, err := lookUp("point set", s.Points, name)
		if err != nil {
			return nil, err
		}
		set := s.Points[i]
		least, most := s.terms(set), s.vector(set.Vector).Len
		if set.Sparse {
			least = most // a card may have given it a mask
		}
		if count := terms.Scalars.Len; count < least || count > most {
			return nil, fmt.Errorf("an MSM over %q takes from %d to %d scalars, not %d", name, least, most, count)
		}
		indices[n] = i
	}
	return indices, nil
}

// MSMOnHost is [Slot.MSM] on the CPU, whatever the backend's devices are. It needs
// no slot, and [HostMSMBytes] of host memory. The scalars must be on the host, but
// they may have been split on a card. It calls [Resident.Points] for each set.
func (r *Resident) MSMOnHost(ctx context.Context, terms Terms, sets ...string) (sums []curve.Point, err error) {
	if terms.Scalars, err = terms.Scalars.checked(); err != nil {
		return nil, err
	}
	if terms.Scalars.Len > 0 && terms.Scalars.Host == nil {
		return nil, errors.New("the scalars are not on the host")
	}
	indices, err := r.spec.setsFor(terms, sets)
	if err != nil {
		return nil, err
	}
	return r.msmOnHost(ctx, terms, indices)
}

// HostMSM returns the sum of the points times as many plain scalars, on the CPU.
// It is for points that are not worth loading, and uses [HostMSMBytes].
func HostMSM(ctx context.Context, points curve.Points, scalars []curve.Scalar) (curve.Point, error) {
	if len(scalars) != points.Len() {
		return curve.Point{}, fmt.Errorf("an MSM over %d points cannot take %d scalars", points.Len(), len(scalars))
	}
	return cpu.Query{Points: points}.MSM(ctx, nil, scalars)
}

// HostMSMBytes bounds the memory that an MSM over so many terms uses on the CPU.
func HostMSMBytes(c curve.Curve, terms int) int64 { return cpu.WorkingBytes(c, terms) }

func (r *Resident) msmOnHost(ctx context.Context, terms Terms, sets []int) ([]curve.Point, error) {
	chosen := terms.onHost
	if terms.class != everyTerm && len(chosen) != (terms.Scalars.Len+63)/64 {
		ones, rest := cpu.Split(terms.Scalars.Host)
		chosen = rest
		if terms.class == onesOnly {
			chosen = ones
		}
	}
	// One small MSM leaves cores idle at its start and end. Large ones take turns, which bounds their memory.
	const small = 1 << 16
	each := iter.Mapper[int, curve.Point]{MaxGoroutines: max(min(len(sets), small/max(terms.Count(), 1)), 1)}
	return each.MapErr(sets, func(i *int) (curve.Point, error) {
		points, err := r.points(*i)
		if err != nil {
			return curve.Point{}, err
		}
		q := cpu.Query{Points: points, First: r.spec.Points[*i].First, Mask: r.spec.Points[*i].Mask, Mapped: r.spec.file() != nil}
		if terms.class == onesOnly {
			return q.Sum(ctx, chosen)
		}
		return q.MSM(ctx, chosen, terms.Scalars.Host)
	})
}

// PlanMSM says how a card cuts up an MSM over all of a set: each scalar has so many digits of up to
// windowBits bits, all the windows together have so many buckets, and the card holds so many multiples
// of each point. On the CPU the error is [ErrNeedsCard].
func (s *Slot) PlanMSM(ctx context.Context, set string) (digits, windowBits, buckets, copies int, _ error) {
	i, errSet := lookUp("point set", s.spec().Points, set)
	im, err := s.onCard(ctx)
	if err := cmp.Or(errSet, err); err != nil {
		return 0, 0, 0, 0, err
	}
	w, err := im.kernels.Windows(&im.sets[i], s.Scratch().Size)
	if err != nil || w.Sets == 0 {
		return 0, 0, 0, 0, err
	}
	return w.Digits(), w.Widest(), w.Buckets(), w.Copies, nil
}
