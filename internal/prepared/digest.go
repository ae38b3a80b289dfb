package prepared

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// digestOf identifies what prepared points depend on: the key's shape, its single points, its H and
// L, and so many of its matrices. It is part of the file's format.
//
// Of a query with more than 2^24 points it reads 2^22, spread evenly. Any contribution to a
// ceremony changes them all.
func digestOf(ctx context.Context, key *groth16.ProvingKey, sides int) (digest [sha256.Size]byte, _ error) {
	const piece, mostPieces, samples = 1 << 12, 1 << 12, 1 << 10
	h := sha256.New()
	// A hash cannot fail.
	_, _ = fmt.Fprintln(h, key.Curve, key.Variables, key.Public, key.Domain.LogSize, uint8(key.Form), key.L.First, key.L.Points.Len())
	_, _ = h.Write(slices.Concat(arith.Bytes([]curve.Scalar{key.Domain.Root, key.Domain.Shift}), key.Alpha1.Bytes(), key.Beta2.Bytes(), key.Delta2.Bytes()))
	_ = binary.Write(h, binary.LittleEndian, key.L.Mask)
	for _, m := range matricesOf(key)[:sides] {
		_, _ = h.Write(arith.Bytes(m.Values))
		for _, tile := range m.Tiles {
			lists := [][]uint32{tile.Offsets, tile.Columns, tile.Values}
			for _, p := range tile.Placements {
				lists = append(lists, p.Ports, []uint32{uint32(p.First)})
			}
			for _, list := range lists {
				_ = binary.Write(h, binary.LittleEndian, list)
			}
		}
	}
	size := key.Curve.PointSize(curve.G1)
	for _, source := range []curve.PointSource{key.H, key.L.Points} {
		pieces := (source.Len() + piece - 1) / piece
		sums := make([][sha256.Size]byte, pieces)
		if pieces > mostPieces {
			sums = sums[:samples]
		}
		if err := arith.TryParallel(len(sums), 1, func(lo, hi int) (err error) {
			buffer := make([]byte, piece*size)
			for i := lo; i < hi && err == nil; i++ {
				first := i * pieces / len(sums) * piece
				points := buffer[:min(piece, source.Len()-first)*size]
				err = cmp.Or(context.Cause(ctx), inputfile.Guard(func() error { return source.ReadPoints(points, first) }))
				sums[i] = sha256.Sum256(points)
			}
			return err
		}); err != nil {
			return digest, err
		}
		_ = binary.Write(h, binary.LittleEndian, sums)
	}
	return [sha256.Size]byte(h.Sum(nil)), nil
}
