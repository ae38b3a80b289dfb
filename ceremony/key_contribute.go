package ceremony

import (
	"context"
	"errors"
	"slices"

	"github.com/provegraph/provegraph/ceremony/internal/draft"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/circom"
)

// ContributeToKey writes a .zkey with one more contribution.
func (r *Runner) ContributeToKey(ctx context.Context, from, to string, source Source) (made Contribution, _ error) {
	origin, err := source.origin()
	if err != nil {
		return made, err
	}
	old, err := circom.OpenKeyFile(from)
	if err != nil {
		return made, err
	}
	defer func() { _ = old.File.Close() }() // it was only read
	if old.Header.VerifyingKey.Development {
		return made, &groth16.InputError{Path: from, Err: errors.New("it is a development key, which no contribution can make sound: start with `zkey new`")}
	}
	if err := checkDelta(old); err != nil {
		return made, err
	}
	err = r.do(ctx, old.Header.Curve, func(j *job) error {
		return j.write(to, func(d *draft.Draft) (err error) {
			made, err = j.contributeToKey(d, old, origin, source.Entropy)
			return err
		})
	})
	return made, err
}

// bindKey binds a proof to the circuit and to the records before it.
func bindKey(k *circom.KeyFile, records int) binding {
	return func(s, sx curve.Point) Hash {
		h := newHash(k.CircuitHash[:])
		for _, r := range k.Records[:records] {
			h.Write(r.Public())
		}
		h.Write(circom.Hashed(s, sx))
		return sumOf(h)
	}
}

func (j *job) contributeToKey(d *draft.Draft, old *circom.KeyFile, origin circom.Origin, entropy string) (made Contribution, _ error) {
	k, header := *old, *old.Header
	k.Header, k.Records = &header, append(slices.Clip(old.Records), circom.KeyRecord{Origin: origin})
	if err := layOut(d, k.LayOut, 0); err != nil {
		return made, err
	}
	stream, err := j.secrets(origin, entropy)
	if err != nil {
		return made, err
	}
	defer stream.Wipe()
	delta, bind := stream.Secret(), bindKey(old, len(old.Records))
	header.Delta1, header.Delta2 = delta.Times(header.Delta1), delta.Times(header.Delta2)
	record := circom.KeyRecord{Delta: header.Delta1, Knowledge: j.prove(stream, delta, bind), Origin: origin}
	record.Transcript = bind(record.S, record.SX)
	k.Records[len(old.Records)] = record
	if _, err := k.LayOut(d.File); err != nil {
		return made, err
	}

	// L and H are divided by the secret, and weighed before and after for the check.
	inverse, before, after := delta.Inverse(), j.curve.Infinity(curve.G1), j.curve.Infinity(curve.G1)
	for _, lists := range [][2]circom.List{{old.L, k.L}, {old.H, k.H}} {
		for piece, part := range j.Cover(lists[0]) {
			points := piece.Load(part).InGroup()
			weights := points.Weights(randomWeights(ownBits))
			points.Weigh(weights, &before)
			j.multiply(piece, points, inverse, nil)
			points.Weigh(weights, &after)
			points.Store(lists[1].Slice(part.First, part.First+part.Len()))
		}
	}
	j.copySection(k.Coefficients, old.Coefficients)
	for _, lists := range [][2]circom.List{{old.IC, k.IC}, {old.A, k.A}, {old.B1, k.B1}, {old.B2, k.B2}} {
		j.copySection(lists[1].Section, lists[0].Section)
	}
	if err := j.run("contributing"); err != nil {
		return made, err
	}
	stream.Wipe()
	return describe(origin, record.Hash(), Hash{}), checkResult(d, func() error {
		if err := j.checkKeyRecord(&k, len(old.Records)); err != nil || !sameRatio(after, before, old.Header.Delta2, header.Delta2) {
			return invalid(d.File, "its contribution does not hold")
		}
		return checkDelta(&k)
	})
}

func (j *job) copySection(to, from circom.Section) {
	step := int64(j.Most * j.curve.PointSize(curve.G1))
	for at := int64(0); at < from.Size; at += step {
		j.Move(from.Name, func() error {
			data, err := from.Read(at, min(step, from.Size-at))
			if err != nil {
				return err
			}
			return to.Write(at, data)
		})
	}
}
