//go:build linux

package card

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/cuda/cudatest"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
)

// checkQuotient compares the card's quotient with the CPU's of a and b.
func (r *rig) checkQuotient(logSize int, form groth16.QuotientForm, q Quotient, a, b []scalar) {
	root, _ := r.fr.RootOfUnity(5, logSize)
	domain := groth16.Domain{LogSize: logSize, Root: r.fr.FromMontgomery(root), Shift: scalar{7}}
	d := NewDomain(r.curve, domain, form)
	q.Transforms = Transforms{d, r.kernels, r.upload(arith.Bytes(d.Table))}
	q.C = r.alloc(int64(len(a)) * arith.ScalarSize)
	require.NoError(r, r.lane.Quotient(r.Context(), q))

	want := r.fr.NewDomain(logSize, domain.Root, domain.Shift).Quotient(arith.Form(form), a, b, make([]scalar, len(a)))
	r.fr.FromMontgomeryVector(want, want)
	require.True(r, slices.Equal(want, arith.Scalars(r.download(q.A, len(want)*arith.ScalarSize))))
}

func TestQuotientMatchesTheCPU(t *testing.T) {
	sizes := []int{0, 1, 2, 5, 8, 10, 11, 13}
	if cudatest.OnCard() {
		sizes = append(sizes, 18, 19, 20)
	}
	for _, c := range curves {
		t.Run(c.String(), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, c, 0, false)
			for _, logSize := range sizes {
				for _, form := range []groth16.QuotientForm{groth16.CosetValues, groth16.Coefficients, groth16.ReversedCoefficients} {
					t.Run(fmt.Sprintf("2^%d form %d", logSize, form), func(t *testing.T) {
						r := r.in(t)
						extreme := func(i int) scalar { return []scalar{r.minus(scalar{1}), {}, {1}, r.uniform(i)}[r.random.IntN(4)] }
						a, b := vector(1<<logSize, r.uniform), vector(1<<logSize, extreme)
						r.checkQuotient(logSize, form, Quotient{A: r.upload(arith.Bytes(a)), B: r.upload(arith.Bytes(b))}, a, b)
					})
				}
			}
		})
	}
}

func TestThreePassTransformMatchesTheCPU(t *testing.T) {
	const logSize = 12
	r := newRig(t, groth16.BLS12381, 0, false)
	root, _ := r.fr.RootOfUnity(7, logSize)
	domain := groth16.Domain{LogSize: logSize, Root: r.fr.FromMontgomery(root), Shift: scalar{7}}
	d := NewDomain(r.curve, domain, groth16.Coefficients)
	require.Equal(t, pass{6, 6}, d.passes[0])
	d.passes = []pass{{6, 6}, {3, 3}, {0, 3}}
	transforms, want := Transforms{d, r.kernels, r.upload(arith.Bytes(d.Table))}, vector(1<<logSize, r.uniform)
	data := r.upload(arith.Bytes(bitReversed(want)))
	transforms.Forward(r.lane.main, data)
	require.NoError(t, r.lane.sync())
	r.fr.NewDomain(logSize, domain.Root, domain.Shift).FFT(want)
	require.True(t, slices.Equal(want, arith.Scalars(r.download(data, len(want)*arith.ScalarSize))))
}

func TestQuotientEvaluatesTheMatrices(t *testing.T) {
	const logSize, variables = 4, 50
	for _, c := range curves {
		r := newRig(t, c, 0, false)
		witness := vector(variables, r.mixed)
		q := Quotient{Matrices: new([2]Matrix), Witness: r.upload(arith.Bytes(witness))}
		var sides [2][]scalar
		for i, lengths := range [][]int{{1, 0, longestShortRow, longestShortRow + 1, 3, 500, 0}, {2, 2, 1, 1, 1, 1, 1, 1, 1}} {
			m := &groth16.Matrix{Offsets: []uint32{0}}
			for _, length := range lengths {
				for range length {
					m.Columns, m.Values = append(m.Columns, r.random.Uint32N(variables)), append(m.Values, r.uniform(0))
				}
				m.Offsets = append(m.Offsets, uint32(len(m.Columns)))
			}
			long := LongRows(m)
			q.Matrices[i] = Matrix{
				r.upload(WordBytes(m.Offsets)), r.upload(WordBytes(m.Columns)), r.upload(arith.Bytes(m.Values)),
				m.Rows(), r.upload(WordBytes(long)), len(long),
			}
			sides[i] = make([]scalar, 1<<logSize)
			r.fr.MatrixVector(sides[i], m.Offsets, m.Columns, m.Values, witness)
		}
		q.A, q.B = r.alloc(arith.ScalarSize<<logSize), r.alloc(arith.ScalarSize<<logSize)
		r.checkQuotient(logSize, groth16.CosetValues, q, sides[0], sides[1])
	}
}
