package bellman

import (
	"errors"
	"fmt"
	"slices"

	bls12381 "github.com/consensys/gnark-crypto/ecc/bls12-381"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
)

// ProofSize is the size of one partition's proof: A, B and C, compressed. The
// proof of several partitions is theirs one after another.
const ProofSize = 192

// AppendProof appends a proof's 192 bytes.
func AppendProof(dst []byte, proof groth16.Proof) ([]byte, error) {
	if proof.A.Curve() != Curve {
		return dst, fmt.Errorf("bellman's proofs are on %v, not %v", Curve, proof.A.Curve())
	}
	g1, g2 := arith.View[bls12381.G1Affine](slices.Concat(proof.A.Bytes(), proof.C.Bytes())), arith.View[bls12381.G2Affine](proof.B.Bytes())
	a, b, c := g1[0].Bytes(), g2[0].Bytes(), g1[1].Bytes()
	return append(append(append(dst, a[:]...), b[:]...), c[:]...), nil
}

// ParseProofs reads the proofs of one or more partitions. A point that does not
// decode, or is outside its group, gives [groth16.ErrInvalidProof].
func ParseProofs(data []byte) ([]groth16.Proof, error) {
	if len(data) == 0 || len(data)%ProofSize != 0 {
		return nil, &groth16.InputError{Err: fmt.Errorf("%d bytes are no whole number of proofs, which have %d each", len(data), ProofSize)}
	}
	var proofs []groth16.Proof
	for encoded := range slices.Chunk(data, ProofSize) {
		a, errA := decompress[bls12381.G1Affine](curve.G1, encoded[:48])
		b, errB := decompress[bls12381.G2Affine](curve.G2, encoded[48:144])
		c, errC := decompress[bls12381.G1Affine](curve.G1, encoded[144:])
		if errors.Join(errA, errB, errC) != nil {
			return nil, fmt.Errorf("%w: partition %d has bytes that are no point of their group", groth16.ErrInvalidProof, len(proofs))
		}
		proofs = append(proofs, groth16.Proof{A: a, B: b, C: c})
	}
	return proofs, nil
}

func decompress[P bls12381.G1Affine | bls12381.G2Affine, Pointer interface {
	*P
	SetBytes([]byte) (int, error)
}](g curve.Group, encoded []byte) (curve.Point, error) {
	if !codecOf(g).IsCompressed(encoded[0]) {
		return curve.Point{}, errors.New("it is not compressed")
	}
	p := make([]P, 1)
	_, err := Pointer(&p[0]).SetBytes(encoded)
	return curve.Points{Curve: Curve, Group: g, Data: arith.View[byte](p)}.At(0), err
}

// Verify checks a partitioned proof against each partition's public values,
// which do not include the constant one.
func Verify(vk *groth16.VerifyingKey, public [][]curve.Scalar, proof []byte) error {
	proofs, err := ParseProofs(proof)
	if err != nil {
		return err
	}
	if len(proofs) != len(public) {
		return &groth16.InputError{Err: fmt.Errorf("the proof has %d partitions, and there are public values for %d", len(proofs), len(public))}
	}
	for i := range proofs {
		if err := groth16.Verify(vk, public[i], proofs[i]); err != nil {
			return fmt.Errorf("partition %d: %w", i, err)
		}
	}
	return nil
}
