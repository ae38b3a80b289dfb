package device_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/arith"
)

func TestDecompression(t *testing.T) {
	eachDevice(t, "agrees with the codec", func(t *testing.T, options device.Options) {
		r, random := newRig(t, options, 0), rand.New(rand.NewPCG(3, 4))
		for _, c := range curve.All() {
			for _, g := range []curve.Group{curve.G1, curve.G2} {
				const n = 150
				size, codec := c.PointSize(g), arith.ID(c).Codec(int(g))
				logs, want, got := make([]curve.Scalar, n), make([]byte, n*size), make([]byte, n*size)
				for i := range logs {
					logs[i][0] = random.Uint64() * uint64(i%7)
				}
				arith.ID(c).Group(int(g)).MulGenerator(want, logs)
				list := curve.CompressedPoints{Curve: c, Group: g, Data: make([]byte, n*size/2)}
				codec.Encode(list.Data, want, true)
				require.NoError(t, r.Accelerate(c, g, list).ReadPoints(got[size:], 1))
				require.Equal(t, want, got)

				// Every flag, on a small x, on a point's, on one that is just too large, and on infinity.
				modulus := arith.ID(c).Group(int(g)).BaseModulus().FillBytes(make([]byte, c.PointSize(curve.G1)/2))
				xs := [][]byte{list.Data[size/2 : size], make([]byte, size/2)}
				for x := range byte(6) {
					xs = append(xs, append(make([]byte, size/2-1), x))
				}
				for at := 0; at < size/2; at += len(modulus) {
					xs = append(xs, slices.Replace(make([]byte, size/2), at, at+len(modulus), modulus...))
				}
				refused := 0
				for _, x := range xs {
					for flags := range byte(8) {
						two := curve.CompressedPoints{Curve: c, Group: g, Data: slices.Concat(list.Data[:size/2], x)}
						two.Data[size/2] ^= flags << 5
						errWant, err := two.ReadPoints(want[:2*size], 0), r.Accelerate(c, g, two).ReadPoints(got[:2*size], 0)
						require.Equal(t, fmt.Sprint(errWant), fmt.Sprint(err), "%x", two.Data)
						if err == nil {
							require.Equal(t, want[:2*size], got[:2*size])
						} else {
							require.ErrorContains(t, err, "point 1: ")
							refused++
						}
					}
				}
				require.Greater(t, refused, 4*len(xs))
			}
		}
	})
}
