package plonk

import "github.com/provegraph/provegraph/curve"

// gather fills the table's columns from the wires.
//
//	πᵢ = -Qcpᵢ·Ql·l, and random in two rows where Qcpᵢ is 0
func (r *round) gather(in Uploaded) Columns {
	r.place(wires, r.Wires, &in.Wires)
	out := Columns{Uploaded: in}
	r.compute("gather", func(a algebra) {
		for j, name := range lro {
			out.LRO[j] = a.vector(name, a.n)
			a.Gather(out.LRO[j], name, in.Wires)
		}
		for i, c := range a.Commitments {
			pi, selector := a.vector(piName(i), a.n), a.fixedValues(qcp+i, a.temp[0])
			a.Set(pi, product{{times(a.neg(one), selector)}, {whole(a.fixedValues(ql, a.temp[1]))}, {whole(out.LRO[0])}})
			a.addAt(pi, c.Row, a.Blinding.Commitments[i][0])
			a.addAt(pi, a.Rows-1, a.Blinding.Commitments[i][1])
			out.Pi = append(out.Pi, pi)
		}
	})
	return out
}

// commitLRO commits to each column in the Lagrange basis, where small values cost little. Wire 0 is seldom
// small, and fills every unused cell, so it is taken out of the MSM.
//
//	[l] = Σ lᵢ·Lagrangeᵢ + [b·(Xⁿ - 1)]
func (r *round) commitLRO(in Columns) CommittedColumns {
	r.place(wires, r.Wires, &in.Wires)
	r.placeAll(r.n, &in.LRO, &in.Pi, in.Proof)
	unused, scalars := r.unusedCells(), r.vector(parts[0], r.n)
	for j, name := range lro {
		var filler scalar
		r.compute("leave out wire 0", func(a algebra) {
			first := in.Wires.Slice(0, 1)
			a.Gather(scalars, name, first)
			a.Set(scalars, product{{whole(in.LRO[j]), times(a.neg(one), scalars)}})
			filler = a.Read(first)[0]
		})
		in.Proof.LRO[j] = r.blind(plus(r.commit(lagrange, scalars), multiple{filler, unused[j]}), r.Blinding.LRO[j][:])
	}
	return CommittedColumns(in)
}

// unusedCells returns [Key.unused].
func (r *round) unusedCells() (sums [3]curve.Point) {
	if known := r.Key.unused.Load(); known != nil {
		return *known
	}
	ones := r.vector(parts[0], r.n)
	for j, name := range lro {
		r.compute("find wire 0", func(a algebra) {
			first := a.temp[0].Slice(0, 1)
			a.Write(first, []scalar{one})
			a.Gather(ones, name, first)
		})
		sums[j] = r.commit(lagrange, ones)
	}
	if r.err == nil {
		r.Key.unused.Store(&sums)
	}
	return sums
}

// blind adds the commitment to b·(Xⁿ - 1).
func (r *round) blind(commitment curve.Point, b []scalar) curve.Point {
	var multiples []multiple
	for i, k := range b {
		multiples = append(multiples, multiple{k, r.Key.vanishing[i]})
	}
	return plus(commitment, multiples...)
}
