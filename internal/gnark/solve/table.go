package solve

import (
	"errors"

	"github.com/consensys/gnark/constraint"
	"github.com/sourcegraph/conc/panics"

	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/hostmem"
	"github.com/provegraph/provegraph/stages/plonk"
)

// TableOf returns a sparse system as PLONK's stages take it. The system need not have been checked. It uses every processor.
func TableOf(s gnarkview.System) (_ *plonk.Circuit, err error) {
	if err := s.CheckCounts(); err != nil {
		return nil, err
	}
	public := len(s.Public)
	c := &plonk.Circuit{Curve: s.Curve, Wires: s.Shape().Wires - 1, Public: public, Rows: public + s.NbConstraints}
	if c.Domain, err = gnarkview.NewDomain(s.Curve, c.Rows); err != nil {
		return nil, err
	}
	c.Coefficients = make([]scalar, len(s.Coefficients))
	arith.ID(s.Curve).Fr().FromMontgomeryVector(c.Coefficients, s.Coefficients)
	for _, columns := range [][][]uint32{c.Cells[:], c.Selectors[:]} {
		for j := range columns {
			columns[j] = hostmem.Make[uint32](c.Domain.Size())
		}
	}
	cells, q := &c.Cells, &c.Selectors
	for i := range public { // the prover puts the value in Qk
		cells[0][i], q[0][i] = uint32(i), constraint.CoeffIdMinusOne
	}
	for _, k := range s.PlonkCommitments() {
		rows := make([]uint32, len(k.Committed))
		for i, row := range k.Committed {
			rows[i] = uint32(public + row)
		}
		c.Commitments = append(c.Commitments, plonk.Commitment{Rows: rows, Row: public + k.CommitmentIndex})
	}
	if panics.Try(func() {
		arith.Parallel(len(s.Instructions), rowGrain, func(lo, hi int) {
			s.EachGate(lo, hi, func(row uint32, g *constraint.SparseR1C) {
				i := public + int(row)
				cells[0][i], cells[1][i], cells[2][i] = g.XA, g.XB, g.XC
				q[0][i], q[1][i], q[2][i], q[3][i], q[4][i] = g.QL, g.QR, g.QM, g.QO, g.QC
			})
		})
	}) != nil {
		return nil, errors.New("the constraint system is damaged: its instructions cannot be followed")
	}
	return c, nil
}
