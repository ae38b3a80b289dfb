package capi

import (
	"bytes"
	"math/bits"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/bellman"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/workload"
	"github.com/provegraph/provegraph/stages"
)

// The fixtures' rows fill their domain, so this circuit is generated.
func TestRowsNeedNotFillTheDomain(t *testing.T) {
	circuit, err := workload.NewPoRep(2e-5)
	require.NoError(t, err)
	key, shape, path := circuit.Key(), circuit.Shape(), filepath.Join(t.TempDir(), "porep.params")
	var file bytes.Buffer
	require.NoError(t, bellman.WriteParams(&file, key))
	require.NoError(t, os.WriteFile(path, file.Bytes(), 0o600))
	rows, domain := circuit.Rows(), key.Domain.Size()
	require.Less(t, rows, domain)

	a, b, witness := make([]groth16.Scalar, domain), make([]groth16.Scalar, domain), make([]groth16.Scalar, key.Variables)
	require.NoError(t, workload.Synthesis{PoRep: circuit}.Synthesize(t.Context(), key, stages.Values{Witness: witness, A: a, B: b}))
	arith.BLS12381.Fr().ToMontgomeryVector(witness, witness)
	density := func(words []uint64, count int) Density {
		d := Density{Words: &words[0], Bits: uint(count)}
		for _, word := range words {
			d.Ones += uint(bits.OnesCount64(word))
		}
		return d
	}
	d := circuit.Density()
	padded := Assignment{
		AAux: density(d.AAux, shape.Aux), BInput: density(d.BInput, shape.Inputs), BAux: density(d.BAux, shape.Aux),
		A: &a[0], B: &b[0], Rows: uint(domain),
		Inputs: &witness[0], InputCount: uint(shape.Inputs), Aux: &witness[shape.Inputs], AuxCount: uint(shape.Aux),
	}
	junk, short := slices.Repeat([]groth16.Scalar{{7}}, domain-rows), padded
	short.A, short.B, short.Rows = &slices.Concat(a[:rows], junk)[0], &slices.Concat(b[:rows], junk)[0], uint(rows)

	l, zero := newLibrary(t, onCPU), make([]groth16.Scalar, 2)
	c := &call{assignments: []Assignment{padded, short}, r: zero, s: zero, proofs: make([]Proof, 2)}
	require.NoError(t, c.prove(t, l, openKey(t, l, path, false)))
	require.NotZero(t, c.proofs[0])
	require.Equal(t, c.proofs[0], c.proofs[1])
}
