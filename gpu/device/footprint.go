package device

import (
	"slices"
	"sort"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device/internal/arena"
	"github.com/provegraph/provegraph/gpu/device/internal/card"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/hostmem"
	"github.com/provegraph/provegraph/internal/libcuda"
)

// Footprint works out what one job at a time needs, in bytes, with the other [Options] at their defaults:
// the host memory without a card, the VRAM that keeps all of the data on a card, and the VRAM that is enough
// with so much host memory of streamed points. It leaves out the vectors that are uploaded, and needs no device.
func (s Spec) Footprint() (hostOnCPU, vram, leastVRAM, streamed int64, err error) {
	const unlimited = 1 << 50
	var d *description
	var l *layout
	if err = s.validateWhole(); err == nil {
		d, err = describe(&s)
	}
	if err == nil {
		l, err = d.layOut(unlimited, unlimited, 0)
	}
	if err != nil {
		return 0, 0, 0, 0, err
	}
	item, hostPoints := s.hostBytes()
	whole, points, temporary := l.residentBytes+l.itemBytes(), d.allPointBytes(), s.vectorBytes(Temporary)
	vram = vramFor(whole+(whole+temporary)/31+arena.Alignment, temporary) // a layout leaves 1/32 spare
	return item + hostPoints, vram, vramFor(whole-points-s.vectorBytes(ReadOnly), temporary), hostmem.Round(points), nil
}

// vramFor returns a limit that leaves an arena of that room, and a place for
// the temporary vectors.
func vramFor(room, temporary int64) int64 {
	const step = 1 << 20
	steps := sort.Search(1<<30, func(i int) bool {
		size := int64(i) * step
		staging, scratch := card.Share(size, 1)
		left := size - staging - scratch - arena.Alignment
		if temporary > scratch {
			left -= temporary
		}
		return left >= room
	})
	return int64(steps)*step + libcuda.DefaultMargin + contextBytes
}

// vectorBytes returns the size in an arena of the vectors with that use.
func (s *Spec) vectorBytes(use Use) (sum int64) {
	for _, v := range s.Vectors {
		if v.Use == use {
			sum += v.bytes()
		}
	}
	return sum
}

// hostBytes returns the host memory that the CPU needs: for each item its vectors
// and its MSMs, and once for the points that are not in memory already.
func (s *Spec) hostBytes() (item, points int64) {
	for _, v := range s.Vectors {
		if v.Use != ReadOnly {
			item += VectorBytes(v.Len)
		}
		if slices.ContainsFunc(s.Points, func(set PointSet) bool { return set.Vector == v.Name }) {
			item += HostMSMBytes(s.Curve, v.Len)
		}
	}
	for _, set := range s.Points {
		if _, inMemory := set.Source.(curve.Points); !inMemory {
			points += s.pointBytes(set)
		}
	}
	return item, points
}

// ampleScratch returns a scratch area in which one job runs at full speed.
func (s *Spec) ampleScratch() int64 {
	msm := card.ScratchFor(s.longest(), arith.ID(s.Curve).ScalarBits(), s.Curve.PointSize(curve.G2))
	return arena.Align(max(msm, s.vectorBytes(Temporary), card.MinScratch))
}

// ampleRoom bounds the room in which all of the data stays beside one item.
func (s *Spec) ampleRoom() int64 {
	size := 2*s.vectorBytes(ReadOnly) + s.vectorBytes(Working) + 2*s.vectorBytes(Temporary)
	for _, set := range s.Points {
		size += s.pointBytes(set)
	}
	for _, m := range s.Matrices {
		size += m.bytes()
	}
	for _, t := range s.Tables {
		size += t.bytes()
	}
	return size + size/8 + 16<<20
}
