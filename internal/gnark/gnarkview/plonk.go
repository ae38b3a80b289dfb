package gnarkview

import (
	"errors"
	"fmt"
	"io"
	"math/bits"
	"reflect"
	"slices"
	"unsafe"

	gnark "github.com/consensys/gnark/backend/plonk"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/logsource"
	"github.com/provegraph/provegraph/stages/plonk"
)

// PlonkVerifyingKey is a verifying key of PLONK, as a view and in gnark's own type.
type PlonkVerifyingKey struct {
	Own    gnark.VerifyingKey
	Curve  curve.Curve
	Domain curve.Domain
	Public int
	// Fixed and G2 are as in [plonk.ProvingKey]. Rows has the constraint that takes each commitment's hash.
	Fixed []curve.Point
	G2    [2]curve.Point
	Rows  []uint64
}

// fixedOf returns the memory of a verifying key's commitments, in the order of [plonk.ProvingKey.Fixed].
func fixedOf(vk object) (fields []curve.Points) {
	for _, name := range []string{"S", "Ql", "Qr", "Qm", "Qo", "Qk", "Qcp"} {
		fields = append(fields, vk.points(curve.G1, name))
	}
	return fields
}

func listOf(fields ...curve.Points) (points []curve.Point) {
	for _, field := range fields {
		for i := range field.Len() {
			points = append(points, field.At(i))
		}
	}
	return points
}

// fill copies points into the memory of some fields, one after another.
func fill(points []curve.Point, fields ...curve.Points) {
	for _, field := range fields {
		for i := range field.Len() {
			copy(field.Slice(i, i+1).Data, points[0].Bytes())
			points = points[1:]
		}
	}
}

func (o object) resize(name string, length int) {
	o.FieldByName(name).Set(reflect.MakeSlice(o.FieldByName(name).Type(), length, length))
}

// PlonkVerifyingKeyOf returns the view of a key that gnark's verifier can follow.
func PlonkVerifyingKeyOf(vk gnark.VerifyingKey) (PlonkVerifyingKey, error) {
	o, err := objectOf("verifying key", vk, gnark.NewVerifyingKey)
	if err != nil {
		return PlonkVerifyingKey{}, err
	}
	fr, size, public := arith.ID(o.curve).Fr(), *fieldOf[uint64](o, "Size"), *fieldOf[uint64](o, "NbPublicVariables")
	v := PlonkVerifyingKey{
		Own: vk, Curve: o.curve, Public: int(public), Fixed: listOf(fixedOf(o)...), G2: [2]curve.Point(listOf(o.field("Kzg").points(curve.G2, "G2"))),
		Rows:   *fieldOf[[]uint64](o, "CommitmentConstraintIndexes"),
		Domain: curve.Domain{LogSize: bits.TrailingZeros64(size), Root: fr.FromMontgomery(o.scalars("Generator")[0]), Shift: fr.FromMontgomery(o.scalars("CosetShift")[0])},
	}
	if bits.OnesCount64(size) != 1 || size > 1<<32 || public > size || len(v.Rows) != o.field("Qcp").Len() {
		return v, errors.New("the verifying key is damaged: its counts disagree")
	}
	return v, nil
}

// IsDevelopment reports whether the key has the mark of [plonk.DevelopmentKey].
func (v PlonkVerifyingKey) IsDevelopment() bool { return logsource.IsDevelopment(v.G2[0]) }

// Warning returns what to tell the user wherever the key is used, or "".
func (v PlonkVerifyingKey) Warning() string {
	if err := v.CheckSound(); err != nil {
		return err.Error()
	}
	if v.IsDevelopment() {
		return logsource.DevelopmentWarning
	}
	return ""
}

// CheckSound refuses a key whose τ anyone can see.
func (v PlonkVerifyingKey) CheckSound() error {
	if g, tau := v.G2[0], v.G2[1]; g.IsInfinity() || tau.IsInfinity() || tau == g || tau == g.Neg() {
		return errors.New("anyone can forge proofs for this key, because the secret of its SRS is 0, 1 or -1")
	}
	return nil
}

// Equal reports whether both keys accept the same proofs.
func (v PlonkVerifyingKey) Equal(w PlonkVerifyingKey) bool {
	return v.Domain == w.Domain && v.Public == w.Public && v.G2 == w.G2 && slices.Equal(v.Fixed, w.Fixed) && slices.Equal(v.Rows, w.Rows)
}

// CheckCircuit compares the counts, which is all that can be done without a proof.
func (v PlonkVerifyingKey) CheckCircuit(c *plonk.Circuit) error {
	sameRows := slices.EqualFunc(v.Rows, c.Commitments, func(row uint64, k plonk.Commitment) bool { return row == uint64(k.Row-c.Public) })
	if v.Curve == c.Curve && v.Domain == c.Domain && v.Public == c.Public && sameRows {
		return nil
	}
	const counts = "%d rows on %v, %d public values and %d commitments"
	return fmt.Errorf("the key is for another circuit: it has "+counts+", and the constraint system has "+counts,
		v.Domain.Size(), v.Curve, v.Public, len(v.Rows), c.Domain.Size(), c.Curve, c.Public, len(c.Commitments))
}

// PlonkKey is a proving key of PLONK. It shares the lists of gnark's key, and does not keep the struct that holds them alive.
type PlonkKey struct {
	plonk.ProvingKey
	Verifying PlonkVerifyingKey
}

// NewPlonkKey returns the key that has those lists.
func NewPlonkKey(vk PlonkVerifyingKey, powers, lagrange curve.PointSource, backing io.Closer) *PlonkKey {
	return &PlonkKey{plonk.ProvingKey{Powers: powers, Lagrange: lagrange, Fixed: vk.Fixed, G2: vk.G2, Backing: backing}, vk}
}

// PlonkKeyOf returns the view of a key, and an address inside gnark's struct, which is reachable for as long as that is.
func PlonkKeyOf(pk gnark.ProvingKey) (_ *PlonkKey, anchor *uint64, _ error) {
	o, err := objectOf("proving key", pk, gnark.NewProvingKey)
	if err != nil {
		return nil, nil, err
	}
	vk, err := PlonkVerifyingKeyOf(o.FieldByName("Vk").Interface().(gnark.VerifyingKey))
	return NewPlonkKey(vk, o.field("Kzg").points(curve.G1, "G1"), o.field("KzgLagrange").points(curve.G1, "G1"), nil), (*uint64)(o.Addr().UnsafePointer()), err
}

// DevelopmentPlonkKey is [plonk.DevelopmentKey] with gnark's verifying key.
func DevelopmentPlonkKey(c *plonk.Circuit) (*PlonkKey, error) {
	pk, err := plonk.DevelopmentKey(c)
	if err != nil {
		return nil, err
	}
	fr, vk := arith.ID(c.Curve).Fr(), gnark.NewVerifyingKey(ID(c.Curve))
	o, size := object{c.Curve, reflect.ValueOf(vk).Elem()}, uint64(c.Domain.Size())
	*fieldOf[uint64](o, "Size"), *fieldOf[uint64](o, "NbPublicVariables") = size, uint64(c.Public)
	o.scalars("SizeInv")[0] = fr.Inverse(fr.ToMontgomery(curve.Scalar{size}))
	o.scalars("Generator")[0], o.scalars("CosetShift")[0] = fr.ToMontgomery(c.Domain.Root), fr.ToMontgomery(c.Domain.Shift)
	rows := fieldOf[[]uint64](o, "CommitmentConstraintIndexes")
	for _, k := range c.Commitments {
		*rows = append(*rows, uint64(k.Row-c.Public))
	}
	o.resize("Qcp", len(c.Commitments))
	fill(pk.Fixed, fixedOf(o)...)
	kzg := o.field("Kzg")
	fill([]curve.Point{c.Curve.Generator(curve.G1), pk.G2[0], pk.G2[1]}, kzg.points(curve.G1, "G1"), kzg.points(curve.G2, "G2"))
	bindings[c.Curve].addLines(kzg)
	view, err := PlonkVerifyingKeyOf(vk)
	return &PlonkKey{*pk, view}, err
}

// Same reports whether both are views of one key in memory.
func (k *PlonkKey) Same(other *PlonkKey) bool {
	same := func(x, y curve.PointSource) bool {
		return x.Len() == y.Len() && unsafe.SliceData(x.(curve.Points).Data) == unsafe.SliceData(y.(curve.Points).Data)
	}
	return same(k.Powers, other.Powers) && same(k.Lagrange, other.Lagrange) && k.Verifying.Equal(other.Verifying)
}

// Close closes what the points come from.
func (k *PlonkKey) Close() error { return k.Backing.Close() }

// WrapPoints is [binfile.WrapPoints] for this key.
func (k *PlonkKey) WrapPoints(wrap func(curve.Group, curve.PointSource) curve.PointSource) (bytes int64) {
	k.Powers, k.Lagrange = wrap(curve.G1, k.Powers), wrap(curve.G1, k.Lagrange)
	return int64(k.Powers.Len()+k.Lagrange.Len()) * int64(k.Verifying.Curve.PointSize(curve.G1))
}

// Whole reads all the points into gnark's type.
func (k *PlonkKey) Whole() (gnark.ProvingKey, error) {
	pk := gnark.NewProvingKey(ID(k.Verifying.Curve))
	o := object{k.Verifying.Curve, reflect.ValueOf(pk).Elem()}
	o.FieldByName("Vk").Set(reflect.ValueOf(k.Verifying.Own))
	for name, source := range map[string]curve.PointSource{"Kzg": k.Powers, "KzgLagrange": k.Lagrange} {
		o.field(name).resize("G1", source.Len())
		if err := source.ReadPoints(o.field(name).points(curve.G1, "G1").Data, 0); err != nil {
			return nil, err
		}
	}
	return pk, nil
}

// Write writes the key as gnark does, which has no dump for PLONK. It reads the points from their sources a batch at a time.
func (k *PlonkKey) Write(to io.Writer, form Form) error {
	if _, err := k.Verifying.Own.WriteTo(to); err != nil {
		return err
	}
	w := &writer{to: to, curve: k.Verifying.Curve, form: form}
	w.list(curve.G1, k.Powers)
	w.list(curve.G1, k.Lagrange)
	return w.wait()
}

// PlonkLinesSize returns the size of the pairing's lines in a verifying key, in memory and in a file.
func PlonkLinesSize(c curve.Curve) int {
	return len(memoryOf(reflect.ValueOf(gnark.NewVerifyingKey(ID(c))).Elem().FieldByName("Kzg").FieldByName("Lines")))
}

// PlonkProof returns gnark's proof. It refuses one whose points are missing.
func PlonkProof(c curve.Curve, p plonk.Proof) (gnark.Proof, error) {
	points := slices.Concat(p.LRO[:], []curve.Point{p.Z}, p.H[:], p.Commitments, p.Openings[:])
	if slices.ContainsFunc(points, func(p curve.Point) bool { return p.Curve() != c || p.Group() != curve.G1 }) || len(p.Values) != 6+len(p.Commitments) {
		return nil, errors.New("a stage has left out a part of the proof")
	}
	const g1 = curve.G1
	fr, proof := arith.ID(c).Fr(), gnark.NewProof(ID(c))
	o := object{c, reflect.ValueOf(proof).Elem()}
	batched, shifted := o.field("BatchedProof"), o.field("ZShiftedOpening")
	o.resize("Bsb22Commitments", len(p.Commitments))
	fill(points, o.points(g1, "LRO"), o.points(g1, "Z"), o.points(g1, "H"), o.points(g1, "Bsb22Commitments"), batched.points(g1, "H"), shifted.points(g1, "H"))
	batched.resize("ClaimedValues", len(p.Values))
	fr.ToMontgomeryVector(batched.scalars("ClaimedValues"), p.Values)
	shifted.scalars("ClaimedValue")[0] = fr.ToMontgomery(p.Shifted)
	return proof, nil
}
