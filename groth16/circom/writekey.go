package circom

import (
	"errors"
	"io"
	"math"
	"slices"

	"github.com/provegraph/provegraph/groth16"
)

// WriteKey writes key as a .zkey that snarkjs can prove with. It streams the
// points from their sources a batch at a time, and writes infinity for a
// variable that a query leaves out. The file records no contribution, so
// `snarkjs zkey verify` does not accept it.
//
// The key must have matrices, a verifying key, and circom's domain and form.
func WriteKey(w io.Writer, key *groth16.ProvingKey) error {
	if err := checkWritable(key); err != nil {
		return err
	}
	c, vk := key.Curve, key.VerifyingKey
	header := appendPrime(appendPrime(nil, groupOf(c, groth16.G1).BaseModulus()), c.Modulus())
	header = slices.Concat(appendUint32s(header, key.Variables, key.Public, key.Domain.Size()),
		key.Alpha1.Bytes(), key.Beta1.Bytes(), key.Beta2.Bytes(), vk.Gamma2.Bytes(), key.Delta1.Bytes(), key.Delta2.Bytes())

	g1, g2 := c.PointSize(groth16.G1), c.PointSize(groth16.G2)
	return zkeyFormat.write(w,
		bytesSection(zkeyProtocol, appendUint32s(nil, protocolGroth16)),
		bytesSection(zkeyHeader, header),
		bytesSection(zkeyIC, vk.IC.Data),
		coefficientSection(key.MatrixA, key.MatrixB),
		querySection(zkeyA, key.A, g1, 0, key.Variables),
		querySection(zkeyB1, key.B1, g1, 0, key.Variables),
		querySection(zkeyB2, key.B2, g2, 0, key.Variables),
		querySection(zkeyL, key.L, g1, key.Public+1, key.Variables),
		querySection(zkeyH, groth16.Query{Points: key.H}, g1, 0, key.Domain.Size()),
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
	case key.MatrixA == nil || key.VerifyingKey == nil:
		return errors.New("a zkey needs the matrices and the verifying key")
	case uint64(len(key.MatrixA.Columns)+len(key.MatrixB.Columns)) > math.MaxUint32 || uint64(domain.Size()) > math.MaxUint32:
		return errors.New("the circuit is too large for a zkey's 32-bit counts")
	}
	return nil
}

// querySection has a point for each variable from first up to end.
func querySection(id uint32, q groth16.Query, pointSize, first, end int) section {
	const batch = 1 << 16
	count := q.Points.Len()
	has := func(v int) bool {
		if q.Mask == nil {
			return q.First <= v && v < q.First+count
		}
		return q.Mask[v/64]>>(v%64)&1 == 1
	}
	return section{id, (end - first) * pointSize, func(w io.Writer) error {
		buffer := make([]byte, min(batch, end-first)*pointSize)
		point := func(i int) []byte { return buffer[i*pointSize:][:pointSize] }
		for lo, done := first, 0; lo < end; lo += batch {
			n, present := min(batch, end-lo), 0
			for i := range n {
				if has(lo + i) {
					present++
				}
			}
			if err := q.Points.ReadPoints(buffer[:present*pointSize], done); err != nil {
				return err
			}
			done += present
			// Spread the points out, from the back so that none is overwritten.
			for i := n - 1; i >= present; i-- {
				if has(lo + i) {
					present--
					copy(point(i), point(present))
				} else {
					clear(point(i))
				}
			}
			if _, err := w.Write(buffer[:n*pointSize]); err != nil {
				return err
			}
		}
		return nil
	}}
}
