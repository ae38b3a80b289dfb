package ceremony

import (
	"bytes"
	"cmp"
	"context"
	"errors"

	"github.com/provegraph/provegraph/ceremony/internal/pieces"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/circom"
)

// VerifyKey checks that a .zkey is the one that [Runner.NewKey] makes of the circuit and the powers, after the contributions
// that it lists. It accepts a key with none, and then warns. The powers are trusted, so verify them too.
func (r *Runner) VerifyKey(ctx context.Context, circuitPath, powersPath, path string) (report Report, _ error) {
	k, err := circom.OpenKeyFile(path)
	if err != nil {
		return report, err
	}
	defer func() { _ = k.File.Close() }() // it was only read
	report.Hash, report.Warning = k.CircuitHash, k.Header.VerifyingKey.Warning()
	err = r.withSetup(ctx, circuitPath, powersPath, func(s *setup) error {
		if err := s.checkHeader(k); err != nil {
			return err
		}
		for i, record := range k.Records {
			if err := cmp.Or(s.checkKeyRecord(k, i), s.checkKeyBeacon(k, i)); err != nil {
				return cmp.Or(context.Cause(ctx), invalid(k.File, "contribution %d: %v", i+1, err))
			}
			report.Contributions = append(report.Contributions, describe(record.Origin, record.Hash(), Hash{}))
		}
		report.warnOfBeacons()
		if err := checkDelta(k); err != nil {
			return err
		}
		return s.checkSections(k)
	})
	return report, err
}

const keyHeader = "section 2 (header)"

func (s *setup) checkHeader(k *circom.KeyFile) error {
	switch got, want := k.Header, s.header; {
	case got.VerifyingKey.Development:
		return invalid(k.File, "%s: it is that of a development key, which comes from no ceremony", keyHeader)
	case got.Curve != want.Curve || got.Variables != want.Variables || got.Public != want.Public || got.Domain != want.Domain:
		return invalid(k.File, "%s: it has %d wires on %v, of which %d are public, and 2^%d rows, but the circuit has %d on %v, %d and 2^%d", keyHeader,
			got.Variables, got.Curve, got.Public, got.Domain.LogSize, want.Variables, want.Curve, want.Public, want.Domain.LogSize)
	case got.Alpha1 != want.Alpha1 || got.Beta1 != want.Beta1 || got.Beta2 != want.Beta2:
		return invalid(k.File, "%s: its alpha and beta are not those of %s", keyHeader, s.powers.File.Name())
	case got.VerifyingKey.Gamma2 != want.VerifyingKey.Gamma2:
		return invalid(k.File, "%s: its gamma is not the generator", keyHeader)
	case k.Terms != len(s.a.Columns)+len(s.b.Columns):
		return invalid(k.File, "%s: it has %d, and the circuit has %d", k.Coefficients.Name, k.Terms, len(s.a.Columns)+len(s.b.Columns))
	}
	return nil
}

// deltaAfter returns δ G1 after so many of a key's contributions.
func deltaAfter(k *circom.KeyFile, records int) curve.Point {
	if records == 0 {
		return k.Header.Curve.Generator(curve.G1)
	}
	return k.Records[records-1].Delta
}

func checkDelta(k *circom.KeyFile) error {
	h := k.Header
	if checkPoints(h.Delta1, h.Delta2) != nil || h.Delta1 != deltaAfter(k, len(k.Records)) ||
		!sameRatio(h.Curve.Generator(curve.G1), h.Delta1, h.Curve.Generator(curve.G2), h.Delta2) {
		return invalid(k.File, "%s: its delta is not what the contributions have made", keyHeader)
	}
	return nil
}

func (j *job) checkKeyRecord(k *circom.KeyFile, i int) error {
	r := &k.Records[i]
	if err := checkPoints(r.Delta, r.S, r.SX, r.SPX); err != nil {
		return err
	}
	switch sp := j.pointFor(r.Transcript); {
	case r.Transcript != bindKey(k, i)(r.S, r.SX):
		return errors.New("its transcript is not the hash of the circuit's hash and the contributions up to it")
	case !sameRatio(r.S, r.SX, sp, r.SPX):
		return errors.New("its proof of delta does not hold")
	case !sameRatio(deltaAfter(k, i), r.Delta, sp, r.SPX):
		return errors.New("its delta does not build on the one before it")
	}
	return nil
}

func (j *job) checkKeyBeacon(k *circom.KeyFile, i int) error {
	r := &k.Records[i]
	if r.Beacon == nil {
		return nil
	}
	stream, err := j.secrets(r.Origin, "")
	if err == nil && j.prove(stream, stream.Secret(), bindKey(k, i)) != r.Knowledge {
		return errNotTheBeacon
	}
	return err
}

// quotient has weighted sums of a list that contributions divide by δ: that of a new key, and that of the given one.
type quotient struct{ fresh, given curve.Point }

func (q *quotient) add(piece *pieces.Piece, fresh *pieces.Points) *pieces.Weights {
	given := piece.Load(fresh.Of).InGroup()
	weights := given.Weights(randomWeights(verifierBits))
	fresh.Weigh(weights, &q.fresh)
	given.Weigh(weights, &q.given)
	return weights
}

func (q *quotient) check(k *circom.KeyFile, list circom.List) error {
	if !sameRatio(q.given, q.fresh, list.Curve.Generator(curve.G2), k.Header.Delta2) {
		return invalid(k.File, "%s: they are not the circuit's, divided by delta", list.Name)
	}
	return nil
}

func (s *setup) checkSections(k *circom.KeyFile) error {
	s.addCoefficients(k, func(entries []byte, at int64) error {
		given, err := k.Coefficients.Read(at, int64(len(entries)))
		if err == nil && !bytes.Equal(given, entries) {
			return invalid(k.File, "%s: they are not the circuit's", k.Coefficients.Name)
		}
		return err
	})
	zero := s.curve.Infinity(curve.G1)
	l, h := quotient{zero, zero}, quotient{zero, zero}
	s.weighH(k, &h)
	circuit, err := s.derive(k, func(piece *pieces.Piece, part circom.List, _ int, compute func() *pieces.Points) *pieces.Points {
		fresh := compute()
		if part.Name == k.L.Name {
			l.add(piece, fresh)
		} else {
			piece.Load(part).InGroup()
			fresh.Expect(part, "is not the circuit's")
		}
		return fresh
	})
	if err == nil {
		err = s.run("verifying the key")
	}
	if err = cmp.Or(err, l.check(k, k.L), h.check(k, k.H)); err == nil && sumOf(circuit) != k.CircuitHash {
		return invalid(k.File, "section 10 (contributions): its circuit hash is not that of these files, "+
			"which from 2^15 rows on also depends on whether the circuit fills the .ptau")
	}
	return err
}

// weighH makes the weights σ satisfy Σ σⱼ ωʲ = 0, by a change to the first. Those are the weights that a prover can have. They
// leave out the one power of τ that a .ptau has only if it was cut from a larger one, so a key from either kind of file passes.
func (s *setup) weighH(k *circom.KeyFile, h *quotient) {
	fr, root := s.fr, s.root(s.header.Domain.LogSize)
	var excess curve.Scalar
	var first curve.Point
	s.addH(k.H, func(piece *pieces.Piece, fresh *pieces.Points) {
		weights, sum := h.add(piece, fresh), new(curve.Scalar)
		piece.Write(func() error {
			for i := len(weights.Values) - 1; i >= 0; i-- {
				fr.MulInto(sum, sum, &root)
				fr.AddInto(sum, sum, &weights.Values[i])
			}
			return nil
		})
		piece.Finish(func() error {
			excess = fr.Add(excess, fr.Mul(*sum, fr.Exp(root, uint64(fresh.Of.First))))
			if fresh.Of.First == 0 {
				first = fresh.At(0)
			}
			return nil
		})
	})
	s.Add(k.H.Name).Finish(func() error {
		given, err := k.H.At(0)
		h.fresh, h.given = h.fresh.Add(first.Mul(excess).Neg()), h.given.Add(given.Mul(excess).Neg())
		return err
	})
}
