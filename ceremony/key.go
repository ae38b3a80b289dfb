package ceremony

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"sort"

	"github.com/provegraph/provegraph/ceremony/internal/draft"
	"github.com/provegraph/provegraph/ceremony/internal/pieces"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// setup is a circuit with the powers that its keys are made from.
type setup struct {
	*job
	powers  *circom.Powers
	mapped  *inputfile.Mapping // of the powers, whose bases are read out of order
	header  *groth16.ProvingKey
	a, b, c *curve.Matrix // a and b have the rows that bind the public signals
}

// withSetup runs an operation on a .r1cs and a .ptau.
func (r *Runner) withSetup(ctx context.Context, circuitPath, powersPath string, work func(*setup) error) error {
	return r.withPowers(ctx, powersPath, func(j *job, p *circom.Powers) error {
		refuse := func(format string, args ...any) error {
			return &groth16.InputError{Path: powersPath, Err: fmt.Errorf(format, args...)}
		}
		if !p.Prepared {
			return refuse("it is not prepared for a key: run `powersoftau prepare phase2` on it")
		}
		cs, err := inputfile.Await(ctx, func() (*circom.ConstraintSystem, error) { return circom.ReadR1CS(circuitPath) })
		if err != nil {
			return err
		}
		s := &setup{job: j, powers: p, c: &cs.C}
		s.a, s.b = circom.WithBindingRows(cs)
		log := max(1, bits.Len(uint(s.a.Rows()-1)))
		switch _, err := circom.NewDomain(j.curve, log+1); {
		case cs.Curve != j.curve:
			return refuse("it is on %v, and the circuit is on %v", j.curve, cs.Curve)
		case log > p.Power:
			return refuse("its power is %d, and the circuit's %d rows need %d", p.Power, s.a.Rows(), log)
		case err != nil || uint64(len(s.a.Columns)+len(s.b.Columns)) > math.MaxUint32:
			return &groth16.InputError{Path: circuitPath, Err: errors.New("it is past the limits of 2^32 coefficients and, on bn254, 2^27 rows")}
		}
		if err := s.makeHeader(cs, log); err != nil {
			return err
		}
		if s.mapped, err = inputfile.Map(powersPath, ""); err != nil {
			return &groth16.InputError{Path: powersPath, Err: err}
		}
		defer func() { _ = s.mapped.Close() }() // it was only read
		return work(s)
	})
}

// makeHeader makes the header of a key without contributions.
func (s *setup) makeHeader(cs *circom.ConstraintSystem, log int) (err error) {
	var first [len(circom.PowersGroups)]curve.Point
	for i, list := range s.powers.Lists {
		if first[i], err = list.At(0); err != nil {
			return err
		}
		if err := checkPoints(first[i]); err != nil {
			return invalid(list.File, "%s: %v", list.Name, err)
		}
	}
	g2 := s.curve.Generator(curve.G2)
	s.header = &groth16.ProvingKey{
		Curve: s.curve, Variables: cs.Variables, Public: cs.Public,
		Alpha1: first[circom.AlphaG1], Beta1: first[circom.BetaG1], Beta2: first[circom.BetaG2], Delta1: s.curve.Generator(curve.G1), Delta2: g2,
		VerifyingKey: &groth16.VerifyingKey{Gamma2: g2},
	}
	s.header.Domain, err = circom.NewDomain(s.curve, log)
	return err
}

func (s *setup) basis(list int) circom.List { return s.powers.Basis(list, s.header.Domain.LogSize) }

// NewKey writes the first .zkey of a circuit's ceremony, and returns the circuit's hash. Anyone
// can forge proofs for that key until it has a contribution. The powers are trusted, so verify them first.
func (r *Runner) NewKey(ctx context.Context, circuitPath, powersPath, path string) (circuit Hash, _ error) {
	err := r.withSetup(ctx, circuitPath, powersPath, func(s *setup) error {
		return s.write(path, func(d *draft.Draft) (err error) {
			circuit, err = s.newKey(d)
			if errors.Is(err, pieces.ErrFault) {
				return cmp.Or(s.checkBases(), err)
			}
			return err
		}, circuitPath, powersPath)
	})
	return circuit, err
}

func (s *setup) newKey(d *draft.Draft) (circuit Hash, _ error) {
	k := &circom.KeyFile{Header: s.header, Terms: len(s.a.Columns) + len(s.b.Columns)}
	if err := layOut(d, k.LayOut, 0); err != nil {
		return circuit, err
	}
	s.addCoefficients(k, func(entries []byte, at int64) error { return k.Coefficients.Write(at, entries) })
	s.addH(k.H, func(_ *pieces.Piece, points *pieces.Points) { points.Store(points.Of) })

	// The check weighs each wire's points as they are made.
	weights := make([]curve.Scalar, s.header.Variables)
	randomWeights(ownBits)(weights)
	sums := map[curve.Group]*curve.Point{curve.G1: new(s.curve.Infinity(curve.G1)), curve.G2: new(s.curve.Infinity(curve.G2))}
	count := 0
	h, err := s.derive(k, func(piece *pieces.Piece, part circom.List, wire int, compute func() *pieces.Points) (points *pieces.Points) {
		count++
		if done := count; done <= d.Resumed {
			points = piece.Load(part).OnCurve()
		} else {
			points = compute()
			points.Store(part)
			piece.Finish(func() error { return d.Advance(done, false) })
		}
		points.Weigh(&pieces.Weights{Values: weights[wire:][:part.Len()]}, sums[part.Group])
		return points
	})
	if err == nil {
		err = s.run("computing the key")
	}
	if err != nil {
		return circuit, err
	}
	k.CircuitHash = sumOf(h)
	if _, err := k.LayOut(d.File); err != nil {
		return circuit, err
	}
	return k.CircuitHash, checkResult(d, func() error {
		if err := s.subtractRows(weights, sums); err != nil || sums[curve.G1].IsInfinity() && sums[curve.G2].IsInfinity() {
			return err
		}
		return invalid(d.File, "its points are not the circuit's")
	})
}

// checkBases finds a bad point among those that a key is made from.
func (s *setup) checkBases() error {
	for list := range s.powers.Bases {
		for piece, part := range s.Cover(s.basis(list)) {
			piece.Load(part).InGroup()
		}
	}
	return s.run("checking the input")
}

// subtractRows takes from the sums what the wires' weights make of them by way of the rows. In G1 that is
//
//	Σ ρ (A + B + K) = ⟨Aρ + Bρ + Cρ, L⟩ + ⟨Aρ, βL⟩ + ⟨Bρ, αL⟩
func (s *setup) subtractRows(weights []curve.Scalar, sums map[curve.Group]*curve.Point) error {
	fr := s.fr
	for list, matrices := range [...][]*curve.Matrix{circom.TauG1: {s.a, s.b, s.c}, circom.TauG2: {s.b}, circom.AlphaG1: {s.b}, circom.BetaG1: {s.a}} {
		basis := s.basis(list).Slice(0, s.a.Rows())
		for piece, part := range s.Cover(basis) {
			points, first := piece.Load(part).OnCurve(), part.First-basis.First
			negated := points.Weights(func(dst []curve.Scalar) {
				rows := make([]curve.Scalar, len(dst))
				for _, m := range matrices {
					fr.MatrixVector(rows, m.Offsets[min(first, m.Rows()):min(first+len(dst), m.Rows())+1], m.Columns, m.Values, weights)
					fr.SubVector(dst, dst, rows)
				}
				fr.FromMontgomeryVector(dst, dst)
			})
			points.Shorten(negated)
			points.Weigh(negated, sums[part.Group])
		}
	}
	return s.run("checking the result")
}

// addCoefficients adds pieces that call use with the entries of some rows, and their place in the key's section.
func (s *setup) addCoefficients(k *circom.KeyFile, use func(entries []byte, at int64) error) {
	before := func(row int) int { return int(s.a.Offsets[row]) + int(s.b.Offsets[row]) }
	for next := 0; next < s.a.Rows(); {
		lo := next
		next += 1 + sort.Search(s.a.Rows()-lo-1, func(n int) bool { return before(lo+n+2)-before(lo) > s.Most })
		hi, at := next, circom.CoefficientOffset(before(lo))
		s.Move(k.Coefficients.Name, func() error {
			return use(circom.AppendCoefficients(make([]byte, 0, circom.CoefficientOffset(before(hi))-at), s.a, s.b, lo, hi), at)
		})
	}
}

// addH adds pieces that read a new key's H, which is every second point of the basis of twice the size.
func (s *setup) addH(h circom.List, use func(*pieces.Piece, *pieces.Points)) {
	basis := s.powers.Basis(circom.TauG1, s.header.Domain.LogSize+1)
	for piece, part := range s.Cover(h) {
		both, points := piece.Load(basis.Slice(2*part.First, 2*(part.First+part.Len()))).OnCurve(), piece.For(part)
		piece.Read(func() error {
			for i := range part.Len() {
				copy(both.Slice(i, i+1).Data, both.Slice(2*i+1, 2*i+2).Data)
			}
			points.Points = both.Slice(0, part.Len())
			return nil
		})
		use(piece, points)
	}
}
