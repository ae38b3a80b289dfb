package plonk

import (
	"context"
	"hash"
	"runtime"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/stages"
)

// A Job is one witness against one key: the input of the graph.
type Job struct {
	Key      *Key
	Public   []curve.Scalar
	Solver   Solver
	Blinding Blinding
	// The hashes of the transcript, of the folded opening's challenge, and of a commitment.
	ChallengeHash, FoldingHash, CommitmentHash hash.Hash
	// Verify checks a finished proof.
	Verify func(Proof) error
}

// Resident implements [device.Input].
func (j Job) Resident() *device.Resident {
	if j.Key == nil {
		return nil
	}
	return j.Key.resident
}

// Share implements [stage.Light]. The witnesses of a small circuit are solved on a core each.
func (j Job) Share() int {
	const mostLogSize = 20
	if j.Key == nil || j.Key.circuit.Domain.LogSize > mostLogSize {
		return 1
	}
	return runtime.GOMAXPROCS(0) / stages.HostWorkers
}

// A Solver finds a job's wires.
type Solver interface {
	// WorkingBytes is the host memory that Solve takes beside the wires.
	WorkingBytes() int64
	// Solve fills dst with the constant 1 and then every wire. It calls commit once for each
	// commitment, with the values of its rows, and gets that commitment's hash.
	Solve(ctx context.Context, dst []curve.Scalar, commit func(i int, values []curve.Scalar) (curve.Scalar, error)) error
}

// Blinding is a proof's random values, which are secrets.
type Blinding struct {
	// LRO and Z are polynomials b. Each of l, r, o and z gets b·(Xⁿ - 1) added.
	LRO [3][2]curve.Scalar
	Z   [3]curve.Scalar
	// Commitments has the values of each π in its commitment's row, and in the last row before the padding.
	Commitments [][2]curve.Scalar
	// Quotient moves between the parts of h. It is zero unless the proof is to be statistically zero-knowledge.
	Quotient [2]curve.Scalar
}

// NewBlinding draws a proof's random values from crypto/rand.
func (k *Key) NewBlinding(statistical bool) Blinding {
	f := fieldOf(k.circuit.Curve)
	pair := func() [2]scalar { return [2]scalar{f.Random(), f.Random()} }
	b := Blinding{LRO: [3][2]scalar{pair(), pair(), pair()}, Z: [3]scalar{f.Random(), f.Random(), f.Random()}}
	for range k.circuit.Commitments {
		b.Commitments = append(b.Commitments, pair())
	}
	if statistical {
		b.Quotient = pair()
	}
	return b
}

// A Proof has zero values for the parts that have not been made yet.
type Proof struct {
	// Commitments, LRO, Z and H commit to each π, to l, r and o, to z, and to the three parts of h.
	Commitments []curve.Point
	LRO         [3]curve.Point
	Z           curve.Point
	H           [3]curve.Point
	// Values are those at ζ of the linearised polynomial, l, r, o, S1, S2 and each Qcp. Shifted is z(ωζ).
	Values  []curve.Scalar
	Shifted curve.Scalar
	// Openings prove the Values, and Shifted.
	Openings [2]curve.Point
}

// An Assignment has the constant 1 and then every wire, in host memory that lasts until the upload.
type Assignment struct {
	Wires *device.HostVector
	Proof Proof
}

// Uploaded has every wire, without the constant, in the job's workspace.
type Uploaded struct {
	Wires device.Vector
	Proof Proof
}

// Columns adds the values on the domain of l, r and o, and of each π with its blinding.
type Columns struct {
	Uploaded
	LRO [3]device.Vector
	Pi  []device.Vector
}

// CommittedColumns has Proof.LRO too, and so γ and β.
type CommittedColumns Columns

// Product adds the values of z on the domain.
type Product struct {
	Columns
	Z device.Vector
}

// CommittedProduct has Proof.Z too, and so α.
type CommittedProduct Product

// Quotient has n+3 coefficients for each of the blinded polynomials. They take the place of the values.
type Quotient struct {
	LRO, H [3]device.Vector
	Pi     []device.Vector
	Z      device.Vector
	Proof  Proof
}

// CommittedQuotient has Proof.H too, and so ζ.
type CommittedQuotient Quotient

// Evaluated has Proof.Values and Proof.Shifted too, and adds the linearised polynomial with its commitment.
type Evaluated struct {
	Quotient
	Linearised device.Vector
	Commitment curve.Point
}

// A Result is a finished proof. Verified is false if the graph has no verify stage.
type Result struct {
	Proof    Proof
	Verified bool
}
