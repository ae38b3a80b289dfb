package gnarkview

import (
	"fmt"
	"math/bits"
	"slices"
	"unsafe"

	gnark "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/constraint"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
)

// Key is a proving key. It shares the lists of gnark's key, and does not keep
// the struct that holds them alive.
type Key struct {
	Curve curve.Curve
	Bases []Basis // one for each commitment

	key                  groth16.ProvingKey // but for what the circuit says
	size                 uint64
	infinityA, infinityB []bool
}

// Basis holds the points that a commitment's private values multiply: Commit for
// the commitment, and Knowledge for the proof that they are known.
type Basis struct{ Commit, Knowledge curve.Points }

// KeyOf returns the view of a key, and an address inside gnark's struct, which
// is reachable for as long as that is.
func KeyOf(pk gnark.ProvingKey) (k Key, anchor *uint64, err error) {
	const g1, g2 = curve.G1, curve.G2
	o, err := objectOf("proving key", pk, gnark.NewProvingKey)
	if err != nil {
		return k, nil, err
	}
	fr, domain, in1, in2 := arith.ID(o.curve).Fr(), o.field("Domain"), o.field("G1"), o.field("G2")
	anchor = fieldOf[uint64](domain, "Cardinality")
	k = Key{Curve: o.curve, size: *anchor, infinityA: *fieldOf[[]bool](o, "InfinityA"), infinityB: *fieldOf[[]bool](o, "InfinityB")}
	k.key = groth16.ProvingKey{
		Curve: o.curve, Form: groth16.ReversedCoefficients,
		Domain: curve.Domain{
			LogSize: bits.TrailingZeros64(k.size),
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
	memory := func(k Key) *byte { return unsafe.SliceData(k.key.A.Points.(curve.Points).Data) }
	return k.key.Alpha1 == other.key.Alpha1 && k.key.Beta1 == other.key.Beta1 && k.key.Delta1 == other.key.Delta1 && memory(k) == memory(other)
}

// Groth16 returns the valid key that proves a circuit of that shape.
func (k Key) Groth16(s Shape) (*groth16.ProvingKey, error) {
	private, err := k.privateMask(s)
	if err != nil {
		return nil, fmt.Errorf("the proving key is for another circuit: %w", err)
	}
	key, maskB := new(k.key), finiteMask(k.infinityB)
	key.Variables, key.Public = s.Wires, s.Public
	key.A.Mask, key.B1.Mask, key.B2.Mask, key.L.Mask = finiteMask(k.infinityA), maskB, maskB, private
	if len(s.Commitments) == 0 {
		key.L.First, key.L.Mask = s.Public+1, nil
	}
	if uint64(key.H.Len()) == k.size {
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
		key.H = key.H.(curve.Points).Slice(0, max(n-1, 0))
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

// privateMask checks the key against the shape, and returns the wires of L: all
// but the public ones, the committed ones and the commitments' own.
func (k Key) privateMask(s Shape) ([]uint64, error) {
	switch {
	case k.Curve != s.Curve:
		return nil, fmt.Errorf("it is on %v, and the circuit on %v", k.Curve, s.Curve)
	case len(k.infinityA) != s.Wires || len(k.infinityB) != s.Wires || s.Public >= s.Wires:
		return nil, fmt.Errorf("it has %d wires, and the circuit %d", len(k.infinityA), s.Wires)
	case s.Rows < 0 || uint64(s.Rows) > k.size:
		return nil, fmt.Errorf("it has room for %d constraints, and the circuit has %d", k.size, s.Rows)
	case len(k.Bases) != len(s.Commitments):
		return nil, fmt.Errorf("it has %d commitments, and the circuit %d", len(k.Bases), len(s.Commitments))
	}
	absent, left := make([]bool, s.Wires), s.Wires-s.Public-1
	for v := range s.Public + 1 {
		absent[v] = true
	}
	for i, c := range s.Commitments {
		if b, n := k.Bases[i], len(c.PrivateCommitted); b.Commit.Len() != n || b.Knowledge.Len() != n {
			return nil, fmt.Errorf("its commitment %d covers %d wires, and the circuit's %d", i, b.Commit.Len(), n)
		}
		for _, v := range slices.Concat(c.PrivateCommitted, []int{c.CommitmentIndex}) {
			if v < 0 || v >= s.Wires || absent[v] {
				return nil, fmt.Errorf("the circuit's commitment %d names wire %d, which is not private or not free", i, v)
			}
			absent[v] = true
			left--
		}
	}
	if left != k.key.L.Points.Len() {
		return nil, fmt.Errorf("it has %d private wires, and the circuit %d", k.key.L.Points.Len(), left)
	}
	return finiteMask(absent), nil
}

func finiteMask(absent []bool) []uint64 {
	mask := make([]uint64, (len(absent)+63)/64)
	for v, skip := range absent {
		if !skip {
			mask[v/64] |= 1 << (v % 64)
		}
	}
	return mask
}

// GuessShape returns a shape with the key's counts, for describing a key without
// its circuit. Only the circuit says which wires are committed.
func (k Key) GuessShape() Shape {
	s := Shape{Curve: k.Curve, Wires: len(k.infinityA)}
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
	s.Public = max(next-k.key.L.Points.Len()-1, 0)
	return s
}
