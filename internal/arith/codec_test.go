package arith

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	bls "github.com/consensys/gnark-crypto/ecc/bls12-381"
	bn "github.com/consensys/gnark-crypto/ecc/bn254"
	"github.com/stretchr/testify/require"
)

// theirs decodes a point with gnark-crypto, and returns how many bytes it read.
func theirs(id ID, g int, encoded []byte) (point []byte, size int64, err error) {
	target := map[ID][]any{BN254: {new(bn.G1Affine), new(bn.G2Affine)}, BLS12381: {new(bls.G1Affine), new(bls.G2Affine)}}[id][g-1]
	var decoder interface {
		Decode(any) error
		BytesRead() int64
	} = bn.NewDecoder(bytes.NewReader(encoded), bn.NoSubgroupChecks())
	if id == BLS12381 {
		decoder = bls.NewDecoder(bytes.NewReader(encoded), bls.NoSubgroupChecks())
	}
	if err = decoder.Decode(target); err == nil {
		point, _ = binary.Append(nil, binary.LittleEndian, target)
	}
	return point, decoder.BytesRead(), err
}

func TestCodecAgreesWithGnarkCrypto(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, id := range All() {
		for g := 1; g <= 2; g++ {
			group, codec := id.Group(g), id.Codec(g)
			for compressed, size := range map[bool]int{true: group.PointSize() / 2, false: group.PointSize()} {
				refused := 0
				for i := range 300 {
					point, encoded, got := group.Mul(group.Generator(), Scalar{uint64(i % 3 * i)}), make([]byte, size), make([]byte, group.PointSize())
					codec.Encode(encoded, point, compressed)
					require.Equal(t, compressed, codec.IsCompressed(encoded[0]))
					want, _, err := theirs(id, g, encoded)
					require.NoError(t, err)
					require.Equal(t, point, want)

					if element := 16 * (1 + int(id)); i > 20 { // the first or the last byte of some element
						encoded[random.IntN(size/element)*element+i%2*(element-1)] ^= 1 << random.IntN(8)
					}
					want, read, errWant := theirs(id, g, encoded)
					_, err = codec.Decode(got, encoded, compressed)
					if errWant != nil || int(read) != size {
						require.Error(t, err, "%x", encoded)
						refused++
					} else {
						require.NoError(t, err, "%x", encoded)
						require.Equal(t, want, got)
					}
				}
				require.Positive(t, refused)
			}
		}
	}
}

func BenchmarkDecode(b *testing.B) {
	const n = 1024
	points := bytes.Repeat(BLS12381.Group(1).Generator(), n)
	encoded := make([]byte, len(points))
	BLS12381.Codec(1).Encode(encoded, points, false)
	for b.Loop() {
		_, err := BLS12381.Codec(1).Decode(points, encoded, false)
		require.NoError(b, err)
	}
}
