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
// `snarkjs zkey verify` does not accept it.
//
// The key must have matrices, a verifying key, a point for every variable, and circom's domain and form.
func WriteKey(w io.Writer, key *groth16.ProvingKey) error {
	if err := checkWritable(key); err != nil {
		return err
	}
	c, vk := key.Curve, key.VerifyingKey
	header := appendPrime(appendPrime(nil, groupOf(c, curve.G1).BaseModulus()), c.Modulus())
	header = slices.Concat(appendUint32s(header, key.Variables, key.Public, key.Domain.Size()),
		key.Alpha1.Bytes(), key.Beta1.Bytes(), key.Beta2.Bytes(), vk.Gamma2.Bytes(), key.Delta1.Bytes(), key.Delta2.Bytes())

	g1, g2 := c.PointSize(curve.G1), c.PointSize(curve.G2)
	return zkeyFormat.write(w,
		bytesSection(zkeyProtocol, appendUint32s(nil, protocolGroth16)),
		bytesSection(zkeyHeader, header),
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

func checkWritable(key *groth16.ProvingKey) error {
	if err := key.Validate(); err != nil {
		return err
	}
	domain, err := newDomain(key.Curve, key.Domain.LogSize)
	switch {
	case err != nil:
		return err
	case key.Form != groth16.CosetValues || key.Domain != domain:
		return errors.New("a zkey needs circom's domain and form of the quotient")
	case min(key.A.Points.Len(), key.B1.Points.Len(), key.B2.Points.Len(), key.Public+1+key.L.Points.Len()) != key.Variables:
		return errors.New("a zkey needs a point for every variable")
	case key.MatrixA == nil || key.VerifyingKey == nil:
		return errors.New("a zkey needs the matrices and the verifying key")
	case uint64(len(key.MatrixA.Columns)+len(key.MatrixB.Columns)) > math.MaxUint32 || uint64(domain.Size()) > math.MaxUint32:
		return errors.New("the circuit is too large for a zkey's 32-bit counts")
	}
	return nil
}

func pointSection(id uint32, source curve.PointSource, pointSize int) section {
	return section{id, source.Len() * pointSize, func(w io.Writer) error {
		return binfile.EachBatch(source, pointSize, 1<<16, func(points []byte) error {
			_, err := w.Write(points)
			return err
		})
	}}
}
