package bellman

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	bls12381 "github.com/consensys/gnark-crypto/ecc/bls12-381"

	"github.com/provegraph/provegraph/groth16"
)

// ProofSize is the size of one partition's proof: A, B and C, compressed. The
// proof of several partitions is theirs one after another.
const ProofSize = 192

// affine is a point of either group, in groth16's layout.
type affine interface {
	bls12381.G1Affine | bls12381.G2Affine
}

func memoryOf[P affine](p *P) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(p)), unsafe.Sizeof(*p))
}

func affineOf[P affine](point groth16.Point) *P {
	p := new(P)
	copy(memoryOf(p), point.Bytes())
	return p
}

// AppendProof appends a proof's 192 bytes.
func AppendProof(dst []byte, proof groth16.Proof) ([]byte, error) {
	if proof.A.Curve() != Curve {
		return dst, fmt.Errorf("bellman's proofs are on %v, not %v", Curve, proof.A.Curve())
	}
	a, b, c := affineOf[bls12381.G1Affine](proof.A).Bytes(), affineOf[bls12381.G2Affine](proof.B).Bytes(), affineOf[bls12381.G1Affine](proof.C).Bytes()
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
		a, errA := decompress[bls12381.G1Affine](groth16.G1, encoded[:48])
		b, errB := decompress[bls12381.G2Affine](groth16.G2, encoded[48:144])
		c, errC := decompress[bls12381.G1Affine](groth16.G1, encoded[144:])
		if errors.Join(errA, errB, errC) != nil {
			return nil, fmt.Errorf("%w: partition %d has bytes that are no point of their group", groth16.ErrInvalidProof, len(proofs))
		}
		proofs = append(proofs, groth16.Proof{A: a, B: b, C: c})
	}
	return proofs, nil
}

func decompress[P affine, Pointer interface {
	*P
	SetBytes([]byte) (int, error)
}](g groth16.Group, encoded []byte) (groth16.Point, error) {
	if encoded[0]&flagCompressed == 0 {
		return groth16.Point{}, errors.New("it is not compressed")
	}
	var p P
	if _, err := Pointer(&p).SetBytes(encoded); err != nil {
		return groth16.Point{}, err
	}
	return Curve.PointFromBytes(g, memoryOf(&p))
}

// Verify checks a partitioned proof against each partition's public values,
// which do not include the constant one.
func Verify(vk *groth16.VerifyingKey, public [][]groth16.Scalar, proof []byte) error {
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
