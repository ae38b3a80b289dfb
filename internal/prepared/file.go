package prepared

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// A file has this header, the points of H and of L as package curve lays them out, and then the
// CRC-32C of each pieceSize bytes of those points. Numbers are little-endian.
type header struct {
	Magic   [12]byte
	Version uint32
	Key     [sha256.Size]byte
	H, L    uint64 // how many points
}

const (
	magic      = "provegraph.p"
	version    = 3 // The points of 1 were not checked, and 1 and 2 know nothing of [wholeSides].
	headerSize = 64
	pieceSize  = 16 << 20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// PathOf returns where the prepared points of the key in a file are kept.
func PathOf(keyPath string) string { return keyPath + ".prepared" }

// Write writes a key's prepared points as a file. They must have been checked, as [Options.Dir] describes.
func Write(ctx context.Context, w io.Writer, key *groth16.ProvingKey, p Sources) (err error) {
	h := header{Magic: [12]byte([]byte(magic)), Version: version, H: uint64(p.H.Len()), L: uint64(p.L.Len())}
	if h.Key, err = digestOf(ctx, key, sideC); err != nil {
		return err
	}
	if err := binary.Write(w, binary.LittleEndian, h); err != nil {
		return err
	}
	var sums checksums
	for _, source := range []curve.PointSource{p.H, p.L} {
		if err := copyPoints(ctx, io.MultiWriter(w, &sums), source, source.Len(), key.Curve.PointSize(curve.G1)); err != nil {
			return err
		}
	}
	return binary.Write(w, binary.LittleEndian, sums.pieces)
}

type checksums struct {
	pieces []uint32
	room   int // in the last piece
}

func (c *checksums) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if c.room == 0 {
			c.pieces, c.room = append(c.pieces, 0), pieceSize
		}
		n, last := min(c.room, len(rest)), &c.pieces[len(c.pieces)-1]
		*last, c.room, rest = crc32.Update(*last, castagnoli, rest[:n]), c.room-n, rest[n:]
	}
	return len(p), nil
}

// Open maps a file of prepared points, and checks all of it. If it is missing, damaged or for
// another key, the error is a [*groth16.InputError]. The key must be valid.
func Open(ctx context.Context, path string, key *groth16.ProvingKey) (*Points, error) {
	return binfile.Open(path, binfile.Magic(magic), func(file *inputfile.Mapping) (*Points, error) {
		p := &Points{files: []*inputfile.Mapping{file}}
		return p, p.parse(ctx, file, key)
	})
}

func (p *Points) parse(ctx context.Context, file *inputfile.Mapping, key *groth16.ProvingKey) error {
	var h header
	if _, err := binary.Decode(file.Data, binary.LittleEndian, &h); err != nil || !bytes.Equal(h.Magic[:], []byte(magic)) {
		return errors.New("it is not a file of prepared points")
	}
	if h.Version < 1 || h.Version > version {
		return fmt.Errorf("it has format %d, and this version reads formats 1 to %d", h.Version, version)
	}
	p.Unchecked = h.Version == 1
	if h.Version > 2 {
		p.whole = wholeSides(key)
	}
	digest, err := digestOf(ctx, key, sideC)
	if err != nil {
		return err
	}
	if digest != h.Key {
		return errors.New("it was made for another key")
	}
	size, n := key.Curve.PointSize(curve.G1), uint64(key.Domain.Size())
	total := int(h.H+h.L) * size
	pieces := (total + pieceSize - 1) / pieceSize
	if h.H != n && h.H != 2*n || h.L != uint64(key.Variables) || len(file.Data) != headerSize+total+4*pieces {
		return errors.New("it is cut short or damaged")
	}
	points, sums := file.Data[headerSize:][:total], file.Data[headerSize+total:]
	p.H, p.L = sourceOf(key.Curve, points[:int(h.H)*size], file), sourceOf(key.Curve, points[int(h.H)*size:], file)
	all := slices.Collect(slices.Chunk(points, pieceSize))
	return arith.TryParallel(pieces, 1, func(lo, hi int) error {
		for i := lo; i < hi && ctx.Err() == nil; i++ {
			if crc32.Checksum(all[i], castagnoli) != binary.LittleEndian.Uint32(sums[4*i:]) {
				return errors.New("it is damaged: its points do not have their checksum")
			}
			file.Forget(all[i])
		}
		return context.Cause(ctx)
	})
}
