package gnark

import (
	"context"
	"hash"
	"math/big"
	"slices"

	gnarkgroth16 "github.com/consensys/gnark/backend/groth16"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnark/solving"
)

// foldingTag separates the hash that folds the proofs of knowledge.
const foldingTag = "G16-BSB22"

// commitment is what the solver leaves of one Pedersen commitment.
type commitment struct {
	point, knowledge curve.Point
	wire             curve.Scalar
}

// commit stands in for gnark's placeholder hint, whose inputs are the
// commitment's number, its public values and its private ones.
func (s *source) commit(ctx context.Context, in []curve.Scalar) (wire curve.Scalar, _ error) {
	all := s.key.shape.Commitments
	if len(in) == 0 || !in[0].Less(curve.Scalar{uint64(len(all))}) {
		return wire, solving.ErrBadCommitment
	}
	i := int(in[0][0])
	firstPrivate := 1 + len(all[i].PublicAndCommitmentCommitted)
	if len(in) != firstPrivate+len(all[i].PrivateCommitted) {
		return wire, solving.ErrBadCommitment
	}
	sums, err := s.key.bases.Multiply(ctx, i, in[firstPrivate:], s.priority, s.holdsCard)
	if err != nil {
		return wire, err
	}
	point, knowledge := sums[0], sums[1]
	// wire = hash(commitment ‖ public values)
	message := arith.ID(point.Curve()).Group(int(curve.G1)).Marshal(point.Bytes())
	for _, v := range in[1:firstPrivate] {
		message = appendScalar(message, v.Big())
	}
	wire = hashToField(point.Curve(), solving.Share(s.hash), message)
	s.commitments[i] = commitment{point, knowledge, wire}
	return wire, nil
}

// proof adds the commitments, and one proof of knowledge for all of them.
func (s *source) proof(proof groth16.Proof) gnarkgroth16.Proof {
	c := s.key.shape.Curve
	var points []curve.Point
	var wires []byte
	for _, made := range s.commitments {
		points, wires = append(points, made.point), appendScalar(wires, made.wire.Big())
	}
	// Σ xⁱ·knowledgeᵢ, for x = hash(wires)
	x, folded := hashToField(c, gnarkview.NewHash(c, foldingTag), wires), c.Infinity(curve.G1)
	for _, made := range slices.Backward(s.commitments) {
		folded = folded.Mul(x).Add(made.knowledge)
	}
	return gnarkview.Proof(proof, points, folded)
}

func appendScalar(b []byte, v *big.Int) []byte {
	return append(b, v.FillBytes(make([]byte, arith.ScalarSize))...)
}

// hashToField reads a digest, or as much of it as a scalar has, as a big-endian number.
func hashToField(c curve.Curve, h hash.Hash, message []byte) curve.Scalar {
	_, _ = h.Write(message) // neither of the two kinds fails
	return c.ScalarFromBig(new(big.Int).SetBytes(h.Sum(nil)[:min(h.Size(), arith.ScalarSize)]))
}
