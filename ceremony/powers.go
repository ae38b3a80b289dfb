package ceremony

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash"

	"golang.org/x/sync/errgroup"

	"github.com/provegraph/provegraph/ceremony/internal/draft"
	"github.com/provegraph/provegraph/ceremony/internal/pieces"
	"github.com/provegraph/provegraph/ceremony/internal/secret"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/disk"
)

// NewPowers writes the first .ptau of a ceremony for circuits of up to 2^power rows, and returns its first challenge.
func (r *Runner) NewPowers(ctx context.Context, c curve.Curve, power int, path string) (challenge Hash, _ error) {
	if !c.Valid() || power < 1 || power > circom.MaxPower {
		return challenge, &groth16.InputError{Err: fmt.Errorf("a ceremony has a curve and a power from 1 to %d, not %v and %d", circom.MaxPower, c, power)}
	}
	err := r.do(ctx, c, func(j *job) error {
		return j.write(path, func(d *draft.Draft) error {
			p := &circom.Powers{Curve: c, Power: power, CeremonyPower: power}
			if err := layOut(d, p.LayOut, 0); err != nil {
				return err
			}
			for _, list := range p.Lists {
				generators := bytes.Repeat(c.Generator(list.Group).Bytes(), min(j.Most, list.Len()))
				for piece, part := range j.Cover(list) {
					points := piece.For(part)
					points.Data = generators[:part.Size]
					piece.Write(func() error { return part.Write(0, points.Data) })
					points.Expect(part, "is not what was written")
				}
			}
			// The hash takes one core, and about as long as the disk.
			both, ctx := errgroup.WithContext(ctx)
			j.ctx = ctx
			both.Go(func() error {
				if err := j.Run(ctx, func(_, _ int64) { disk.StartWriting(d.File) }); err != nil {
					return err
				}
				return d.File.Sync()
			})
			start, err := j.start(p)
			challenge = start.NextChallenge
			return cmp.Or(both.Wait(), err)
		})
	})
	return challenge, err
}

// start returns the state before a ceremony's first contribution, as if it were a record.
func (j *job) start(p *circom.Powers) (start circom.PowersRecord, _ error) {
	const block = 1 << 12
	empty := sumOf(newHash())
	h := newHash(empty[:])
	left, list, blocks := circom.PowersLens(p.CeremonyPower), 0, 0
	var generators [len(left)][]byte
	for i, g := range circom.PowersGroups {
		start.After[i] = j.curve.Generator(g)
		generators[i] = bytes.Repeat(circom.Hashed(start.After[i]), block)
		blocks += (left[i] + block - 1) / block
	}
	err := j.repeat("hashing the first challenge", int64(blocks), func() {
		n := min(left[list], block)
		h.Write(generators[list][:n*len(generators[list])/block])
		left[list] -= n
		if left[list] == 0 {
			list++
		}
	})
	start.NextChallenge = sumOf(h)
	return start, err
}

// withPowers runs an operation on a .ptau.
func (r *Runner) withPowers(ctx context.Context, path string, work func(*job, *circom.Powers) error) error {
	p, err := circom.OpenPowers(path)
	if err != nil {
		return err
	}
	defer func() { _ = p.File.Close() }() // it was only read
	return r.do(ctx, p.Curve, func(j *job) error { return work(j, p) })
}

// ContributeToPowers writes a .ptau with one more contribution. The result is not prepared.
func (r *Runner) ContributeToPowers(ctx context.Context, from, to string, source Source) (made Contribution, _ error) {
	origin, err := source.origin()
	if err != nil {
		return made, err
	}
	err = r.withPowers(ctx, from, func(j *job, old *circom.Powers) error {
		if old.Power != old.CeremonyPower {
			return &groth16.InputError{Path: from, Err: fmt.Errorf("it was cut from a ceremony of power %d, and only the whole file takes a contribution", old.CeremonyPower)}
		}
		return j.write(to, func(d *draft.Draft) (err error) {
			made, err = j.contributeToPowers(d, old, origin, source.Entropy)
			return err
		})
	})
	return made, err
}

// latest returns the state that a contribution builds on.
func (j *job) latest(p *circom.Powers) (circom.PowersRecord, error) {
	if len(p.Records) == 0 {
		return j.start(p)
	}
	last := p.Records[len(p.Records)-1]
	if err := checkPoints(last.After[:]...); err != nil {
		return last, invalid(p.File, "contribution %d: %v", len(p.Records), err)
	}
	return last, nil
}

func (j *job) contributeToPowers(d *draft.Draft, old *circom.Powers, origin circom.Origin, entropy string) (made Contribution, err error) {
	p := &circom.Powers{Curve: j.curve, Power: old.Power, CeremonyPower: old.Power, Records: append(old.Records, circom.PowersRecord{Origin: origin})}
	if err := layOut(d, p.LayOut, 0); err != nil {
		return made, err
	}
	before, err := j.latest(old)
	if err != nil {
		return made, err
	}
	stream, err := j.secrets(origin, entropy)
	if err != nil {
		return made, err
	}
	defer stream.Wipe()

	record := &p.Records[len(old.Records)]
	secrets, proofs := j.drawPowers(stream, before.NextChallenge)
	record.Proofs = proofs
	for i, x := range secretOf {
		record.After[i] = secrets[x].Times(before.After[i])
	}

	// Point i of each list is multiplied by τⁱ, and by the list's α or β.
	response := newHash(before.NextChallenge[:])
	for i, list := range old.Lists {
		factor := secrets[secretOf[i]]
		if secretOf[i] == tau {
			factor = nil
		}
		for piece, part := range j.Cover(list) {
			points := piece.Load(part).InGroup()
			j.multiply(piece, points, factor, secrets[tau])
			points.Store(p.Lists[i].Slice(part.First, part.First+part.Len()))
			points.Hash(response, compressed)
		}
	}
	if err := j.run("contributing"); err != nil {
		return made, err
	}
	stream.Wipe()

	record.Partial = suspend(response)
	made = describe(origin, responseOf(response, record), Hash{})
	next := newHash(made.Hash[:])
	err = checkResult(d, func() error {
		a, err := j.audit(p, "checking the result", func(points *pieces.Points) { points.OnCurve().Hash(next, whole) }, nil)
		if err != nil {
			return err
		}
		if err := j.checkStep(&before, record); err != nil {
			return invalid(d.File, "its contribution: %v", err)
		}
		return a.checkPowers(record)
	})
	if errors.Is(err, pieces.ErrFault) {
		if a, errAudit := j.audit(old, "checking the input", func(*pieces.Points) {}, nil); errAudit == nil {
			err = cmp.Or(a.checkPowers(&before), err)
		}
	}
	made.NextChallenge, record.NextChallenge = sumOf(next), sumOf(next)
	_, errFrame := p.LayOut(d.File)
	return made, cmp.Or(err, errFrame)
}

// The secrets of a contribution to a .ptau.
const (
	tau = iota
	alpha
	beta
)

// secretOf has the secret in each of a record's points.
var secretOf = [...]int{circom.TauG1: tau, circom.TauG2: tau, circom.AlphaG1: alpha, circom.BetaG1: beta, circom.BetaG2: beta}

func (j *job) drawPowers(stream *secret.Stream, challenge Hash) (secrets [3]*secret.Secret, proofs [3]circom.Knowledge) {
	for i := range secrets {
		secrets[i] = stream.Secret()
	}
	for i, x := range secrets {
		proofs[i] = j.prove(stream, x, bindPowers(i, challenge))
	}
	return secrets, proofs
}

func bindPowers(secret int, challenge Hash) binding {
	return func(s, sx curve.Point) Hash {
		return sumOf(newHash([]byte{byte(secret)}, challenge[:], circom.Hashed(s, sx)))
	}
}

// responseOf completes the hash of a contribution's lists with its proofs.
func responseOf(partial hash.Hash, record *circom.PowersRecord) Hash {
	for _, p := range record.ProofPoints() {
		partial.Write(circom.Hashed(*p))
	}
	return sumOf(partial)
}

// multiply multiplies point i of a list by factor * ratio^i. The points must be known to be in their group,
// since the product of any other would give away a part of the secret.
func (j *job) multiply(piece *pieces.Piece, points *pieces.Points, factor, ratio *secret.Secret) {
	points.Costs(pieces.MultiplyCost)
	piece.Compute(func(ctx context.Context, slot *device.Slot) error {
		scalars := make([]curve.Scalar, points.Len())
		defer clear(scalars)
		arith.Parallel(len(scalars), 1<<12, func(lo, hi int) { secret.Powers(j.curve, scalars[lo:hi], factor, ratio, points.Of.First+lo) })
		return slot.TransformPoints(ctx, points.Points, scalars, nil)
	})
}
