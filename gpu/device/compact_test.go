//go:build linux

package device_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/standin"
	"github.com/provegraph/provegraph/stage"
)

// randomTile has rows of these lengths, and so many placements among n columns.
func (f numbers) randomTile(n, ports, placements, values int, lengths ...int) (tile curve.Tile) {
	const own = 40
	tile.Offsets = []uint32{0}
	for _, length := range lengths {
		for range length {
			tile.Columns, tile.Values = append(tile.Columns, f.random.Uint32N(uint32(ports+own))), append(tile.Values, f.random.Uint32N(uint32(values)))
		}
		tile.Offsets = append(tile.Offsets, uint32(len(tile.Columns)))
	}
	for range placements {
		p := curve.Placement{First: f.random.IntN(n - own + 1)}
		for range ports {
			p.Ports = append(p.Ports, f.random.Uint32N(uint32(n)))
		}
		tile.Placements = append(tile.Placements, p)
	}
	return tile
}

func TestTiledProduct(t *testing.T) {
	onEach(t, func(f numbers) (device.Spec, func(bench)) {
		const n = 300
		values, entries := f.draw(n), f.draw(9)
		m := &curve.TiledMatrix{
			Values: each(len(entries), func(i int) curve.Scalar { return f.montgomery(f.montgomery(entries[i])) }),
			Tiles: []curve.Tile{
				f.randomTile(n, 0, 1, 9, 3, 0, 1), f.randomTile(n, 2, 0, 9, 5), f.randomTile(n, 1, 2, 9),
				f.randomTile(n, 4, 30, 9, 1, 96, 97, 0, 300, 2), f.randomTile(n, 1, 3, 9, 0, 0),
			},
		}
		var want []curve.Scalar
		for _, tile := range m.Tiles {
			for _, p := range tile.Placements {
				for row := range tile.Rows() {
					var sum curve.Scalar
					for i := tile.Offsets[row]; i < tile.Offsets[row+1]; i++ {
						column := p.First + int(tile.Columns[i]) - len(p.Ports)
						if int(tile.Columns[i]) < len(p.Ports) {
							column = int(p.Ports[tile.Columns[i]])
						}
						sum = f.add(sum, f.mul(entries[tile.Values[i]], values[column]))
					}
					want = append(want, f.montgomery(sum))
				}
			}
		}
		spec := device.Spec{Matrices: []device.Matrix{{Name: "m", Tiled: m, Vector: "x"}}, Vectors: vectors(n, "x", "y")}
		return spec, func(b bench) {
			x, y := b.fill("x", values), b.fill("y", values)
			b.compute(func(ops *device.Ops) { ops.Product(y, "m", x) })
			b.holds(slices.Concat(want, make([]curve.Scalar, n-len(want))), y)
		}
	})
}

func TestMalformedTilesAreRefused(t *testing.T) {
	for cause, spoil := range map[string]func(*curve.TiledMatrix){
		"outside the scalar field":  func(m *curve.TiledMatrix) { m.Values[0][3] = 1 << 63 },
		"do not rise from 0":        func(m *curve.TiledMatrix) { m.Tiles[0].Offsets[0] = 1 },
		"its offsets count":         func(m *curve.TiledMatrix) { m.Tiles[0].Columns = nil },
		"has no coefficient":        func(m *curve.TiledMatrix) { m.Tiles[0].Values[0] = 1 },
		"placement 0 does not fit":  func(m *curve.TiledMatrix) { m.Tiles[0].Placements[0].First = 4 },
		"placement 1 does not fit":  func(m *curve.TiledMatrix) { m.Tiles[0].Placements[1].Ports[0] = 4 },
		"does not fit the matrix's": func(m *curve.TiledMatrix) { m.Tiles[0].Placements[1].Ports = nil },
	} {
		m := &curve.TiledMatrix{Values: []curve.Scalar{{1}}, Tiles: []curve.Tile{{
			Offsets: []uint32{0, 2}, Columns: []uint32{0, 1}, Values: []uint32{0, 0},
			Placements: []curve.Placement{{Ports: []uint32{0}, First: 3}, {Ports: []uint32{3}}},
		}}}
		spec := device.Spec{Curve: curve.BN254, Matrices: []device.Matrix{{Name: "m", Tiled: m, Vector: "x"}}, Vectors: vectors(4, "x")}
		_, _, _, _, err := spec.Footprint()
		require.NoError(t, err)
		spoil(m)
		_, _, _, _, err = spec.Footprint()
		assert.ErrorContains(t, err, cause)
	}
}

func TestPackedUpload(t *testing.T) {
	// The longer vector does not fit on the small stand-in, which then reads it from the host.
	for _, n := range []int{1_003, 75_003} {
		t.Run(fmt.Sprint(n), func(t *testing.T) { onEach(t, packedUpload(n)) })
	}
	t.Run("in more pieces than one", func(t *testing.T) {
		_, options := standIn(t, standin.Config{Memory: 16 * mib})
		withSlot(t, options, curve.BLS12381, packedUpload(75_003))
	})
}

func packedUpload(n int) func(f numbers) (device.Spec, func(bench)) {
	return func(f numbers) (device.Spec, func(bench)) {
		wide, drawn := make([]uint64, (n+63)/64), f.draw(101)
		for i := range wide {
			wide[i] = ^(f.random.Uint64() & f.random.Uint64() & f.random.Uint64() & f.random.Uint64())
		}
		wide[1], wide[2] = 0, 1<<32
		packing := curve.NewPacking(f.Curve, n, wide)
		packed, want := make([]curve.Scalar, packing.PackedLen()), make([]curve.Scalar, n)
		bits, rest := packing.Parts(packed)
		for e := range want {
			if wide[e/64]>>(e%64)&1 == 1 {
				want[e], rest[0], rest = drawn[e%len(drawn)], f.montgomery(drawn[e%len(drawn)]), rest[1:]
			} else {
				want[e][0] = f.random.Uint64N(2)
				bits[e/64] |= want[e][0] << (e % 64)
			}
		}

		spec := device.Spec{Vectors: []device.VectorSpec{{Name: "x", Len: n, Use: device.ReadOnly, Packing: packing}, {Name: "y", Len: 1}}}
		return spec, func(b bench) {
			upload := func(name string, values []curve.Scalar) (device.Vector, error) {
				return b.UploadPacked(b.t.Context(), name, b.Borrow(values), device.UploadOptions{})
			}
			b.holds(want, must(upload("x", packed)))
			_, err := upload("x", packed[1:])
			assert.ErrorContains(b.t, err, "the packed form of the vector")
			_, err = upload("y", packed)
			assert.ErrorContains(b.t, err, "has no packed form")
		}
	}
}

func TestKeptKeys(t *testing.T) {
	t.Parallel()
	here := []string{"cuda:0"}
	t.Run("are evicted last", func(t *testing.T) {
		r, c := newRig(t, anyCard(t), roomFor(t, 2)), mixed()
		kept, other := r.keep(c.key), r.load(c.key)
		r.wire(wiring{}).prove(c, r.load(c.key))
		r.load(c.key)
		assert.Equal(t, [][]string{here, nil}, [][]string{kept.Resident().Holders(), other.Resident().Holders()})
		assert.Equal(t, 1, kept.Resident().Loads())
	})

	t.Run("keep room for a proof while others wait for memory", func(t *testing.T) {
		c, g := mixed(), newGate(t)
		r := newRig(t, anyCard(t), roomFor(t, 1)*2)
		kept := r.keep(c.key)
		other, held := r.load(c.key), r.wire(wiring{workers: 8, hooks: hooks{"upload": func(_ stage.Item, run func()) { run(); <-g.opened }}})
		var waiting []<-chan error
		for range 8 {
			waiting = append(waiting, held.start(c, other, c.values))
		}
		await(t, func() bool { return r.pool(stage.VRAM).Waiters > 0 })
		require.NoError(t, r.wire(wiring{}).try(c, kept, c.values, stage.Urgent))
		assert.Equal(t, 1, kept.Resident().Loads())
		g.open()
		var err error
		for _, done := range waiting {
			err = errors.Join(err, <-done)
		}
		require.NoError(t, err)
	})

	t.Run("give way to a key that would never fit beside them", func(t *testing.T) {
		r, c := newRig(t, anyCard(t), roomFor(t, 1)), mixed()
		p, kept := r.wire(wiring{}), r.keep(c.key)
		p.prove(c, r.load(c.key))
		p.prove(c, kept)
		assert.Equal(t, 2, kept.Resident().Loads())
	})
}
