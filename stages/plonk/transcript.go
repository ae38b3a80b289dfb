package plonk

import (
	"cmp"
	"errors"
	"fmt"
	"hash"
	"slices"

	fiatshamir "github.com/consensys/gnark-crypto/fiat-shamir"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
)

// Challenges are those of a proof's rounds.
type Challenges struct{ Gamma, Beta, Alpha, Zeta curve.Scalar }

// Challenges returns those that follow from the parts of the proof that have been made. The others are zero.
func (j Job) Challenges(p Proof) (c Challenges, _ error) {
	t := j.transcript(j.ChallengeHash, "gamma", "beta", "alpha", "zeta")
	c.Gamma = t.challenge("gamma", slices.Concat(t.points(j.Key.fixed...), t.scalars(j.Public...), t.points(p.LRO[:]...)))
	c.Beta = t.challenge("beta", nil)
	if p.Z.Curve().Valid() {
		c.Alpha = t.challenge("alpha", slices.Concat(t.points(p.Commitments...), t.points(p.Z)))
	}
	if p.H[0].Curve().Valid() {
		c.Zeta = t.challenge("zeta", t.points(p.H[:]...))
	}
	return c, t.err
}

// foldingChallenge has a transcript of its own, with the commitments that are opened at ζ.
func (j Job) foldingChallenge(zeta scalar, opened []curve.Point, p Proof) (scalar, error) {
	t := j.transcript(j.FoldingHash, "gamma")
	return t.challenge("gamma", slices.Concat(t.scalars(zeta), t.points(opened...), t.scalars(p.Values...), t.scalars(p.Shifted))), t.err
}

// hashOf returns the value that a commitment gives the circuit: its digest, or as much of that as a scalar has.
func (j Job) hashOf(commitment curve.Point) (scalar, error) {
	t, h := j.transcript(nil), j.CommitmentHash
	h.Reset()
	_, err := h.Write(t.points(commitment)[0])
	return t.fromBytes(h.Sum(nil)[:min(h.Size(), arith.ScalarSize)]), cmp.Or(t.err, err)
}

// A transcript keeps its first error.
type transcript struct {
	*fiatshamir.Transcript
	field
	err error
}

func (j Job) transcript(h hash.Hash, names ...string) *transcript {
	return &transcript{Transcript: fiatshamir.NewTranscript(h, names...), field: fieldOf(j.Key.circuit.Curve)}
}

func (t *transcript) challenge(name string, bound [][]byte) scalar {
	for _, value := range bound {
		t.err = cmp.Or(t.err, t.Bind(name, value))
	}
	digest, err := t.ComputeChallenge(name)
	if err != nil {
		t.err = cmp.Or(t.err, fmt.Errorf("the challenge %s: %w", name, err))
	}
	return t.fromBytes(digest)
}

// points are bound uncompressed.
func (t *transcript) points(points ...curve.Point) [][]byte {
	encoded := make([][]byte, len(points))
	for i, p := range points {
		if p.Curve() != t.curve || p.Group() != curve.G1 {
			t.err = errors.New("the proof lacks a point that an earlier stage should have made")
			continue
		}
		encoded[i] = arith.ID(t.curve).Group(int(curve.G1)).Marshal(p.Bytes())
	}
	return encoded
}

// scalars are bound in big-endian order.
func (t *transcript) scalars(values ...scalar) (encoded [][]byte) {
	for _, v := range values {
		encoded = append(encoded, v.Big().FillBytes(make([]byte, arith.ScalarSize)))
	}
	return encoded
}
