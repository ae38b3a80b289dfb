package gpu

import (
	"sort"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/gpu/arena"
	"github.com/provegraph/provegraph/internal/gpu/card"
	"github.com/provegraph/provegraph/internal/gpu/cpu"
)

// Footprint is what one proof at a time needs, in bytes, as values for
// [Options.HostMemory] and [Options.VRAM] with the other options at their defaults.
type Footprint struct {
	// HostOnCPU is the host memory without a card.
	HostOnCPU int64
	// VRAM keeps the whole key on a card, and HostOnCard goes with it.
	VRAM, HostOnCard int64
	// LeastVRAM proves with the key's points streamed, and HostStreamed goes with it.
	LeastVRAM, HostStreamed int64
}

// FootprintOf works out what a valid key needs, without a device and without
// reading its points.
func FootprintOf(key *groth16.ProvingKey) (Footprint, error) {
	const unlimited = 1 << 50
	l, err := newLayout(key, unlimited, unlimited, 0)
	if err != nil {
		return Footprint{}, err
	}
	n, points := key.Domain.Size(), l.pointBytes(A, B1, B2, L, H)
	assignment := VectorBytes(key.Variables)
	if key.MatrixA == nil {
		assignment += 2 * VectorBytes(n)
	}
	f := Footprint{
		HostOnCard: assignment,
		// The points are one buffer, which is rounded as a vector is.
		HostStreamed: assignment + VectorBytes(int(points/arith.ScalarSize)),
		HostOnCPU:    assignment + 3*VectorBytes(n) + cpu.WorkingBytes(key.Curve, n) + cpu.WorkingBytes(key.Curve, key.Variables),
	}
	for q := range queryCount {
		f.HostOnCPU += (&Key{key: key}).copyBytes(q)
	}
	whole, vector := l.keyBytes+l.partitionBytes(), l.buffers[aBuffer]
	f.VRAM = vramFor(whole+(whole+vector)/31+arena.Alignment, vector) // a layout leaves 1/32 spare
	f.LeastVRAM = vramFor(whole-points-l.buffers[witnessBuffer], vector)
	return f, nil
}

// vramFor returns a limit that leaves an arena of that room, and a place for c.
func vramFor(room, c int64) int64 {
	const step = 1 << 20
	steps := sort.Search(1<<30, func(i int) bool {
		size := int64(i) * step
		staging, scratch := card.Share(size, 1)
		left := size - staging - scratch - arena.Alignment
		if c > scratch {
			left -= c
		}
		return left >= room
	})
	return int64(steps)*step + DefaultVRAMMargin + contextBytes
}
