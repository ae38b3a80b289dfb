package gnarkview

import (
	"fmt"
	"math/bits"
	"unsafe"

	gnark "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/constraint"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/binfile"
)

// Key is a proving key. It shares the lists of gnark's key, and does not keep
// the struct that holds them alive.
type Key struct {
	Curve curve.Curve
	Bases []Basis // one for each commitment

	Points               groth16.ProvingKey // but for what the circuit says
	Size                 uint64             // of the domain
	InfinityA, InfinityB []bool             // for each wire, whether it has no point
}

// A Form is one of the ways in which gnark writes a proving key.
type Form string

// The forms of WriteTo, WriteRawTo and WriteDump.
const (
	Compressed Form = "compressed"
	Raw        Form = "raw"
	Dump       Form = "dump"
)

// DumpMarker starts a dump.
const DumpMarker = "\xef\xbe\xad\xde\x00\x00\x00\x00"

// WrapPoints is [binfile.WrapPoints] with the bases.
func (k *Key) WrapPoints(wrap func(curve.Group, curve.PointSource) curve.PointSource) (bytes int64) {
	for i, b := range k.Bases {
		bytes += int64((b.Commit.Len() + b.Knowledge.Len()) * k.Curve.PointSize(curve.G1))
		k.Bases[i] = Basis{wrap(curve.G1, b.Commit), wrap(curve.G1, b.Knowledge)}
	}
	return bytes + binfile.WrapPoints(&k.Points, wrap)
}

// Basis holds the points that a commitment's private values multiply: Commit for
// the commitment, and Knowledge for the proof that they are known.
type Basis struct{ Commit, Knowledge curve.PointSource }

// KeyOf returns the view of a key, and an address inside gnark's struct, which
// is reachable for as long as that is.
func KeyOf(pk gnark.ProvingKey) (k Key, anchor *uint64, err error) {
	const g1, g2 = curve.G1, curve.G2
	if file, ok := pk.(*FileKey); ok {
		return file.Key, &file.Key.Size, nil
	}
	o, err := objectOf("proving key", pk, gnark.NewProvingKey)
	if err != nil {
		return k, nil, err
	}
	fr, domain, in1, in2 := arith.ID(o.curve).Fr(), o.field("Domain"), o.field("G1"), o.field("G2")
	anchor = fieldOf[uint64](domain, "Cardinality")
	k = Key{Curve: o.curve, Size: *anchor, InfinityA: *fieldOf[[]bool](o, "InfinityA"), InfinityB: *fieldOf[[]bool](o, "InfinityB")}
	k.Points = groth16.ProvingKey{
		Curve: o.curve, Form: groth16.ReversedCoefficients,
		Domain: curve.Domain{
			LogSize: bits.TrailingZeros64(k.Size),
			Root:    fr.FromMontgomery(domain.scalars("Generator")[0]), Shift: fr.FromMontgomery(domain.scalars("FrMultiplicativeGen")[0]),
		},
		Alpha1: in1.point(g1, "Alpha"), Beta1: in1.point(g1, "Beta"), Delta1: in1.point(g1, "Delta"),
		Beta2: in2.point(g2, "Beta"), Delta2: in2.point(g2, "Delta"),
		A: groth16.Query{Points: in1.points(g1, "A")}, B1: groth16.Query{Points: in1.points(g1, "B")},
		B2: groth16.Query{Points: in2.points(g2, "B")}, L: groth16.Query{Points: in1.points(g1, "K")}, H: in1.points(g1, "Z"),
	}
	for _, value := range o.field("CommitmentKeys").Seq2() {
		basis := object{o.curve, value}
		k.Bases = append(k.Bases, Basis{basis.points(g1, "Basis"), basis.points(g1, "BasisExpSigma")})
	}
	return k, anchor, nil
}

// Same reports whether both come from one set-up and share their memory.
func (k Key) Same(other Key) bool {
	memory := func(k Key) *byte {
		points, _ := k.Points.A.Points.(curve.Points)
		return unsafe.SliceData(points.Data)
	}
	return k.Points.Alpha1 == other.Points.Alpha1 && k.Points.Beta1 == other.Points.Beta1 && k.Points.Delta1 == other.Points.Delta1 && memory(k) == memory(other)
}

// Groth16 returns the valid key that proves a circuit of that shape.
func (k Key) Groth16(s Shape) (*groth16.ProvingKey, error) {
	private, err := k.privateMask(s)
	if err != nil {
		return nil, fmt.Errorf("the proving key is for another circuit: %w", err)
	}
	key, maskB := new(k.Points), finiteMask(k.InfinityB)
	key.Variables, key.Public = s.Wires, s.Public
	key.A.Mask, key.B1.Mask, key.B2.Mask, key.L.Mask = finiteMask(k.InfinityA), maskB, maskB, private
	if len(s.Commitments) == 0 {
		key.L.First, key.L.Mask = s.Public+1, nil
	}
	if uint64(key.H.Len()) == k.Size {
		if err := adaptFullH(key, s); err != nil {
			return nil, err
		}
	}
	if err := key.Validate(); err != nil {
		return nil, fmt.Errorf("the proving key is damaged: %w", err)
	}
	return key, nil
}

// adaptFullH handles a key with n points in H, where gnark's set-up makes n-1.
//
// With a circuit that was converted from circom, the key is a converted zkey, such
// as RISC Zero's. Its points are snarkjs's, whatever domain gnark's struct names,
// and it has a binding row for each public wire. With a circuit that gnark
// compiled, the last point multiplies the quotient's highest coefficient, which is 0.
func adaptFullH(key *groth16.ProvingKey, s Shape) error {
	n := key.H.Len()
	if !s.AllInputs || len(s.Commitments) > 0 || s.Rows+s.Public+1 > n {
		if list, encoded := key.H.(binfile.Encoded); encoded {
			key.H = list.Head(max(n-1, 0))
		} else {
			key.H = key.H.(curve.Points).Slice(0, max(n-1, 0))
		}
		return nil
	}
	const generator = 5 // snarkjs's, on both curves
	fr := arith.ID(key.Curve).Fr()
	shift, ok := fr.RootOfUnity(generator, key.Domain.LogSize+1)
	if !ok {
		return fmt.Errorf("the proving key is too large: %v has no domain of 2^%d points", key.Curve, key.Domain.LogSize+1)
	}
	key.Form, key.Domain.Root, key.Domain.Shift = groth16.CosetValues, fr.FromMontgomery(fr.Mul(shift, shift)), fr.FromMontgomery(shift)
	return nil
}

// privateMask checks the key against the shape, and returns the wires of L.
func (k Key) privateMask(s Shape) ([]uint64, error) {
	switch {
	case k.Curve != s.Curve:
		return nil, fmt.Errorf("it is on %v, and the circuit on %v", k.Curve, s.Curve)
	case len(k.InfinityA) != s.Wires || len(k.InfinityB) != s.Wires || s.Public >= s.Wires:
		return nil, fmt.Errorf("it has %d wires, and the circuit %d", len(k.InfinityA), s.Wires)
	case s.Rows < 0 || uint64(s.Rows) > k.Size:
		return nil, fmt.Errorf("it has room for %d constraints, and the circuit has %d", k.Size, s.Rows)
	case len(k.Bases) != len(s.Commitments):
		return nil, fmt.Errorf("it has %d commitments, and the circuit %d", len(k.Bases), len(s.Commitments))
	}
	for i, c := range s.Commitments {
		if b, n := k.Bases[i], len(c.PrivateCommitted); b.Commit.Len() != n || b.Knowledge.Len() != n {
			return nil, fmt.Errorf("its commitment %d covers %d wires, and the circuit's %d", i, b.Commit.Len(), n)
		}
	}
	absent, err := s.NotInL()
	if err != nil {
		return nil, err
	}
	mask, private := finiteMask(absent), 0
	for _, word := range mask {
		private += bits.OnesCount64(word)
	}
	if private != k.Points.L.Points.Len() {
		return nil, fmt.Errorf("it has %d private wires, and the circuit %d", k.Points.L.Points.Len(), private)
	}
	return mask, nil
}

// NotInL marks the public wires, the committed ones and the commitments' own.
func (s Shape) NotInL() ([]bool, error) {
	absent := make([]bool, s.Wires)
	for v := range s.Public + 1 {
		absent[v] = true
	}
	for i, c := range s.Commitments {
		for _, wires := range [][]int{c.PrivateCommitted, {c.CommitmentIndex}} {
			for _, v := range wires {
				if v < 0 || v >= s.Wires || absent[v] {
					return nil, fmt.Errorf("the circuit's commitment %d names wire %d, which is not private or not free", i, v)
				}
				absent[v] = true
			}
		}
	}
	return absent, nil
}

func finiteMask(absent []bool) []uint64 {
	mask := make([]uint64, (len(absent)+63)/64)
	arith.Parallel(len(mask), 1<<12, func(lo, hi int) {
		for v := 64 * lo; v < min(64*hi, len(absent)); v++ {
			if !absent[v] {
				mask[v/64] |= 1 << (v % 64)
			}
		}
	})
	return mask
}

// GuessShape returns a shape with the key's counts, for describing a key without
// its circuit. Only the circuit says which wires are committed.
func (k Key) GuessShape() Shape {
	s := Shape{Curve: k.Curve, Wires: len(k.InfinityA)}
	next := s.Wires
	for _, b := range k.Bases {
		c := constraint.Groth16Commitment{PrivateCommitted: make([]int, b.Commit.Len())}
		for i := range c.PrivateCommitted {
			next--
			c.PrivateCommitted[i] = next
		}
		next--
		c.CommitmentIndex = next
		s.Commitments = append(s.Commitments, c)
	}
	s.Public = max(next-k.Points.L.Points.Len()-1, 0)
	return s
}
