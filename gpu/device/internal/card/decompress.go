package card

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"strings"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
)

// A CompressedSource has its points as a [curve.CompressedPoints] does.
type CompressedSource interface {
	curve.PointSource
	ReadCompressed(dst []byte, first int) error
}

// decompressor finds a group's kernel when it is first needed, since most keys do without it.
func (c *Card) decompressor(on curve.Curve, g curve.Group) (kernel cuda.Kernel, _ error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	unit := strings.ToLower(strings.ReplaceAll(on.String(), "-", "") + "_" + g.String())
	err := c.find(unit, map[string]*cuda.Kernel{"decompress": &kernel})
	return kernel, err
}

// decompress puts n points of a source at dst. It takes half of their size from the carver, and two small pieces.
func (c *Copier) decompress(
	ctx context.Context, on curve.Curve, g curve.Group, carver *Carver, dst cuda.Ptr, source CompressedSource, first, n int,
) error {
	kernel, err := c.card.decompressor(on, g)
	if err != nil {
		return err
	}
	size := on.PointSize(g) / 2
	compressed, b, found := carver.Take(n, size), carver.Take(1, size), carver.Take(1, 4)
	c.stream.CopyIn(b, arith.ID(on).Codec(int(g)).B())
	c.stream.Fill(found, math.MaxUint32, 1)
	err = c.throughRing(compressed, n, size, pointsPerCore, func(cell []byte, at int) error { return source.ReadCompressed(cell, first+at) })
	if err != nil {
		return err
	}
	c.kernel(ctx, c.stream, "decompress", func() {
		c.stream.Launch(kernel, cuda.Cover(n, groupThreads), u(dst), u(compressed), u(b), u(found), u(n))
	})
	c.stream.CopyOut(c.pinned[:4], found) // the ring is free by then
	if err := c.sync(); err != nil {
		return err
	}
	invalid := binary.NativeEndian.Uint32(c.pinned)
	if invalid == math.MaxUint32 {
		return nil
	}
	// The source words the error.
	if err := source.ReadPoints(make([]byte, 2*size), first+int(invalid)); err != nil {
		return err
	}
	return fmt.Errorf("%s refused point %d of a list, which is valid", c.card.Name(), first+int(invalid))
}
