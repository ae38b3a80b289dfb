package circom

import (
	"cmp"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/fixture"
)

// arkzkey serializes a key as arkworks does.
func arkzkey(t *testing.T, key *groth16.ProvingKey, compressed bool) (file []byte) {
	count := func(n int) { file = le.AppendUint64(file, uint64(n)) }
	point := func(p curve.Point) {
		group := groupOf(key.Curve, p.Group())
		xy, negative := group.Coordinates(p.Bytes()), group.Coordinates(p.Neg().Bytes())
		half, flags := len(xy)/2, byte(0)
		y, minusY := slices.Clone(xy[half:]), negative[half:]
		slices.Reverse(y)
		slices.Reverse(minusY)
		if p.IsInfinity() {
			flags = 0x40
		} else if slices.CompareFunc(y, minusY, (*big.Int).Cmp) > 0 {
			flags = 0x80
		}
		if compressed {
			xy = xy[:half]
		}
		for _, v := range xy {
			file = append(file, make([]byte, 32)...)
			arith.PutLittleEndian(file[len(file)-32:], v)
		}
		file[len(file)-1] |= flags
	}
	list := func(g curve.Group, source curve.PointSource) {
		points := pointsOf(t, key.Curve, g, source)
		count(points.Len())
		for i := range points.Len() {
			point(points.At(i))
		}
	}
	vk, fr := key.VerifyingKey, fieldOf(key.Curve)
	for _, p := range []curve.Point{vk.Alpha1, vk.Beta2, vk.Gamma2, vk.Delta2} {
		point(p)
	}
	list(curve.G1, vk.IC)
	point(key.Beta1)
	point(key.Delta1)
	list(curve.G1, key.A.Points)
	list(curve.G1, key.B1.Points)
	list(curve.G2, key.B2.Points)
	list(curve.G1, key.H)
	list(curve.G1, key.L.Points)
	rows := key.MatrixA.Rows() - key.Public - 1
	for _, n := range []int{key.Public + 1, key.Variables - key.Public, rows, int(key.MatrixA.Offsets[rows]), len(key.MatrixB.Columns), 0} {
		count(n)
	}
	for _, m := range []*curve.Matrix{key.MatrixA, key.MatrixB} {
		count(rows)
		for row := range rows {
			count(int(m.Offsets[row+1] - m.Offsets[row]))
			for k := m.Offsets[row]; k < m.Offsets[row+1]; k++ {
				file = append(file, arith.Bytes([]curve.Scalar{fr.FromMontgomery(fr.FromMontgomery(m.Values[k]))})...)
				count(int(m.Columns[k]))
			}
		}
	}
	count(0)
	return file
}

func TestArkzkeyIsTheZkeyItCameFrom(t *testing.T) {
	for _, circuit := range fixture.Circuits() {
		want := openKey(t, circuit.Key())
		if want.Curve != curve.BN254 {
			continue
		}
		for _, compressed := range []bool{true, false} {
			file := arkzkey(t, want, compressed)
			assert.Equal(t, written(t, WriteKey, want), written(t, WriteKey, openKey(t, save(t, file))), circuit)
			public, err := CountPublic(file)
			require.NoError(t, err)
			assert.Equal(t, want.Public, public)
		}
	}
}

func TestDamagedArkzkey(t *testing.T) {
	for _, compressed := range []bool{true, false} {
		file := arkzkey(t, openKey(t, fixture.Multiplier.Key()), compressed)
		// Two of its prefixes are files that arkworks writes.
		key, g1 := openKey(t, fixture.Multiplier.Key()), map[bool]int{true: 32, false: 64}[compressed]
		vkSize := 7*g1 + 8 + (key.Public+1)*g1
		pkSize := vkSize + 2*g1 + 5*8 + (4*key.Variables+key.H.Len()+key.L.Points.Len())*g1
		wants := map[int]string{vkSize: "it is an arkworks verifying key: prove with", pkSize: "bare arkworks proving key"}
		for size := 192; size < len(file); size += 8 {
			_, err := ParseKey("key", file[:size])
			requireBadInput(t, err, "key", cmp.Or(wants[size], "arkworks key (.arkzkey) that is cut short or damaged"))
			delete(wants, size)
		}
		assert.Empty(t, wants)
	}
	assert.False(t, IsArkworksKey(make([]byte, 1024)))
}

func TestAnArkzkeysSinglePointsAreChecked(t *testing.T) {
	key := openKey(t, fixture.Multiplier.Key())
	var err error
	key.VerifyingKey.Gamma2, err = key.Curve.PointFromBytes(curve.G2, fixture.OutsideGroup(128))
	require.NoError(t, err)
	_, err = ParseKey("key", arkzkey(t, key, false))
	require.ErrorContains(t, err, "gamma: the point is outside the prime-order group")
}
