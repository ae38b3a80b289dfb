package ceremony

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"

	"github.com/provegraph/provegraph/ceremony/internal/draft"
	"github.com/provegraph/provegraph/ceremony/internal/pieces"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/circom"
)

// checkPreparable refuses a file whose largest basis has no root of unity.
func checkPreparable(p *circom.Powers) error {
	if _, err := circom.NewDomain(p.Curve, p.TopBasis(circom.TauG1)); err != nil {
		return &groth16.InputError{Path: p.File.Name(), Err: fmt.Errorf("its power, %d, is past the limit for Lagrange bases: %w", p.Power, err)}
	}
	return nil
}

// PreparePowers writes a .ptau with the Lagrange bases that [Runner.NewKey] needs. On BN254 the power may be at most 27.
func (r *Runner) PreparePowers(ctx context.Context, from, to string) error {
	return r.withPowers(ctx, from, func(j *job, old *circom.Powers) error {
		if err := checkPreparable(old); err != nil {
			return err
		}
		if 2<<old.Power > j.Most*j.Most {
			return &groth16.InputError{Path: from, Err: fmt.Errorf("its power, %d, needs more VRAM or host memory than the settings give", old.Power)}
		}
		return j.write(to, func(d *draft.Draft) error { return j.prepare(d, old) }, from)
	})
}

func (j *job) prepare(d *draft.Draft, old *circom.Powers) error {
	p := &circom.Powers{Curve: j.curve, Power: old.Power, CeremonyPower: old.Power, Prepared: true, Records: old.Records}
	var scratch int64
	if 2<<p.Power > j.Most {
		scratch = int64(4 << p.Power * j.curve.PointSize(curve.G1)) // the largest section
	}
	if err := layOut(d, p.LayOut, scratch); err != nil {
		return err
	}
	// The check below does not cover β G2, so it is copied in every run.
	j.copyList(p.Lists[circom.BetaG2], old.Lists[circom.BetaG2])
	start := j.Len()
	done := func(piece *pieces.Piece, reusing bool) {
		count := j.Len() - start
		piece.Finish(func() error { return d.Advance(count, reusing) })
	}
	for i := range p.Bases {
		j.copyList(p.Lists[i], old.Lists[i])
		between := p.Bases[i]
		between.File, between.Offset = d.Scratch, 0
		var small, firsts, seconds []pass
		for log := p.TopBasis(i); log >= 0; log-- {
			basis := p.Basis(i, log)
			if passes := j.passes(basis, between.Slice(basis.First, basis.First+basis.Len()), old.Lists[i]); len(passes) == 1 {
				small = append(small, passes[0])
			} else {
				firsts, seconds = append(firsts, passes[0]), append(seconds, passes[1])
			}
		}
		// The small bases cannot fill a card, so they run beside the others.
		for _, p := range append(small, firsts...) {
			j.addPass(p, func(piece *pieces.Piece) { done(piece, false) })
		}
		if len(seconds) == 0 {
			continue
		}
		j.Add("wait for the first passes").Waits = true
		for _, p := range seconds {
			j.addPass(p, func(piece *pieces.Piece) { done(piece, false) })
		}
		done(j.Add("free the scratch file"), true)
		j.Add("wait for the scratch file").Waits = true
	}
	j.Drop(start, min(start+d.Resumed, j.Len()))
	if err := j.run("computing the bases"); err != nil {
		return err
	}
	return checkResult(d, func() error {
		onCurve := func(points *pieces.Points) { points.OnCurve() }
		a, err := j.audit(p, "checking the result", onCurve, onCurve)
		if err != nil {
			return err
		}
		// A draft that was lost between two runs reads as infinities, whose bases are right.
		for i, list := range old.Lists {
			if first, err := list.At(0); err != nil || first != a.first[i] {
				return cmp.Or(err, invalid(d.File, "%s: its points are not the input's", list.Name))
			}
		}
		return a.checkBases()
	})
}

// copyList copies points that must be in their group.
func (j *job) copyList(to, from circom.List) {
	for piece, part := range j.Cover(from) {
		piece.Load(part).InGroup().Store(to.Slice(part.First, part.First+part.Len()))
	}
}

// A pass takes a list for a matrix, row by row, and replaces each column by its inverse transform.
type pass struct {
	from, to circom.List // from may be short, and then ends with infinities
	logRows  int
	// last says that the pass ends a transform. It then first multiplies the point at (row, column) by ω^-(row·column) / n,
	// and keeps the matrix's shape. Any other pass writes the columns one after another.
	last bool
}

// passes plans an inverse transform of the first points of a list. One that is larger than a piece takes the two steps of
// Bailey's algorithm, which reads and writes the points twice. The division by n is then free.
func (j *job) passes(to, between, from circom.List) []pass {
	log := bits.Len(uint(to.Len())) - 1
	from = from.Slice(0, min(to.Len(), from.Len()))
	if to.Len() <= j.Most {
		return []pass{{from, to, log, true}}
	}
	return []pass{{from, between, log / 2, false}, {between, to, log - log/2, true}}
}

func (j *job) addPass(p pass, added func(*pieces.Piece)) {
	fr, n, size := j.fr, p.to.Len(), p.to.PointSize()
	rows, columns := 1<<p.logRows, n>>p.logRows
	width := min(columns, j.Most/rows)
	root, overN := fr.Inverse(j.root(bits.Len(uint(n))-1)), fr.FromMontgomery(fr.Inverse(fr.ToMontgomery(curve.Scalar{uint64(n)})))
	// eachRow visits a piece's part of each row, or in a matrix of one column all of them at once.
	eachRow := func(l circom.List, first int, data []byte, visit func(part []byte, at int64) error) error {
		runs, length := rows, width
		if width == columns {
			runs, length = 1, n
		}
		return arith.TryParallel(runs, 16, func(lo, hi int) (err error) {
			for row := lo; row < hi && err == nil; row++ {
				at := row*columns + first
				err = visit(data[row*length*size:][:min(length, l.Len()-at)*size], int64(at*size))
			}
			return err
		})
	}
	// move sets each point of dst to a point of src.
	move := func(dst, src []byte, source func(i int) int) {
		arith.Parallel(rows*width, 1<<12, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				copy(dst[i*size:][:size], src[source(i)*size:])
			}
		})
	}
	reversed := func(row int) int { return int(bits.Reverse64(uint64(row)) >> (64 - p.logRows)) }

	for first := 0; first < columns; first += width {
		piece := j.Add(p.to.Name)
		points := piece.For(p.to.Slice(0, rows*width))
		points.Costs(pieces.MultiplyCost * (p.logRows + 1) / 2)
		var scalars, roots []curve.Scalar
		var spare []byte
		piece.Read(func() error {
			points.Data, spare, roots = make([]byte, rows*width*size), make([]byte, rows*width*size), make([]curve.Scalar, rows/2)
			err := eachRow(p.from, first, spare, p.from.ReadInto)
			move(points.Data, spare, func(i int) int { return i%rows*width + i/rows })
			fr.Powers(roots, curve.Scalar{1}, fr.Exp(root, uint64(columns)))
			if p.last {
				scalars = make([]curve.Scalar, rows*width)
				arith.Parallel(width, 1, func(lo, hi int) {
					for column := lo; column < hi; column++ {
						fr.Powers(scalars[column*rows:][:rows], overN, fr.Exp(root, uint64(first+column)))
					}
				})
			}
			return err
		})
		piece.Compute(func(ctx context.Context, slot *device.Slot) error {
			return slot.TransformPoints(ctx, points.Points, scalars, roots)
		})
		piece.Write(func() error {
			if !p.last {
				move(spare, points.Data, func(i int) int { return i/rows*rows + reversed(i%rows) })
				return p.to.Write(int64(first*rows*size), spare)
			}
			move(spare, points.Data, func(i int) int { return i%width*rows + reversed(i/width) })
			return eachRow(p.to, first, spare, func(part []byte, at int64) error { return p.to.Write(at, part) })
		})
		added(piece)
	}
}
