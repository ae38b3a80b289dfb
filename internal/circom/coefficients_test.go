package circom

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
)

func TestCoefficientsInAnyOrder(t *testing.T) {
	const n, rows = 5*entryGrain + 7, 3 * entryGrain
	random := rand.New(rand.NewPCG(5, 6))
	for name, rowOf := range map[string]func(i int) int{
		"by row":           func(i int) int { return i / 6 * 3 },
		"at random":        func(int) int { return random.IntN(rows) },
		"one out of place": func(i int) int { return i % (n - 1) / 2 },
	} {
		body, last := appendUint32s(nil, n), 0
		var byRow [2][rows][]uint32
		for i := range n {
			matrix, row := random.IntN(2), rowOf(i)
			body = append(appendUint32s(body, matrix, row, i), arith.Bytes([]curve.Scalar{{uint64(i)}})...)
			byRow[matrix][row], last = append(byRow[matrix][row], uint32(i)), max(last, row)
		}
		a, b, err := parseCoefficients(body, rows)
		require.NoError(t, err)
		for matrix, got := range []*curve.Matrix{a, b} {
			want := &curve.Matrix{Offsets: []uint32{0}}
			for _, columns := range byRow[matrix][:last+1] {
				for _, column := range columns {
					want.Columns, want.Values = append(want.Columns, column), append(want.Values, curve.Scalar{uint64(column)})
				}
				want.Offsets = append(want.Offsets, uint32(len(want.Columns)))
			}
			require.True(t, reflect.DeepEqual(want, got), name)
		}
	}
}
