package circom

import (
	"errors"
	"io"
	"math"
	"slices"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/binfile"
)

// WriteKey writes key as a .zkey that snarkjs can prove with. It streams the
// points from their sources a batch at a time. The file records no contribution, so
// `zkey verify` does not accept it.
//
// The key must come from [Setup] or [OpenKey].
func WriteKey(w io.Writer, key *groth16.ProvingKey) error {
	if uint64(max(len(key.MatrixA.Columns)+len(key.MatrixB.Columns), key.Domain.Size())) > math.MaxUint32 {
		return errors.New("the circuit is too large for a zkey's 32-bit counts")
	}
	c, vk := key.Curve, key.VerifyingKey
	g1, g2 := c.PointSize(curve.G1), c.PointSize(curve.G2)
	return zkeyFormat.write(w,
		bytesSection(zkeyProtocol, appendUint32s(nil, protocolGroth16)),
		bytesSection(zkeyHeader, keyHeader(key)),
		bytesSection(zkeyIC, vk.IC.Data),
		coefficientSection(key.MatrixA, key.MatrixB),
		pointSection(zkeyA, key.A.Points, g1),
		pointSection(zkeyB1, key.B1.Points, g1),
		pointSection(zkeyB2, key.B2.Points, g2),
		pointSection(zkeyL, key.L.Points, g1),
		pointSection(zkeyH, key.H, g1),
		bytesSection(zkeyContributions, noContributions()),
	)
}

func keyHeader(key *groth16.ProvingKey) []byte {
	c, vk := key.Curve, key.VerifyingKey
	header := appendPrime(appendPrime(nil, groupOf(c, curve.G1).BaseModulus()), c.Modulus())
	return slices.Concat(appendUint32s(header, key.Variables, key.Public, key.Domain.Size()),
		key.Alpha1.Bytes(), key.Beta1.Bytes(), key.Beta2.Bytes(), vk.Gamma2.Bytes(), key.Delta1.Bytes(), key.Delta2.Bytes())
}

func pointSection(id uint32, source curve.PointSource, pointSize int) section {
	return section{id, source.Len() * pointSize, func(w io.Writer) error {
		return binfile.EachBatch(source, pointSize, 1<<16, func(points []byte) error {
			_, err := w.Write(points)
			return err
		})
	}}
}
