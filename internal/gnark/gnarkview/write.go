package gnarkview

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"io"
	"slices"

	gnark "github.com/consensys/gnark/backend/groth16"
	"golang.org/x/sync/errgroup"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/hostmem"
)

// writer writes one piece while its caller makes the next. After its first error it writes no more.
type writer struct {
	to      io.Writer
	curve   curve.Curve
	form    Form
	buffers [2][]byte // the second may still be in use
	writing errgroup.Group
	err     error
}

func (w *writer) wait() error {
	w.err = cmp.Or(w.writing.Wait(), w.err)
	return w.err
}

func (w *writer) bytes(piece []byte) {
	if w.wait() == nil && len(piece) > 0 {
		w.writing.Go(func() error {
			_, err := w.to.Write(piece)
			return err
		})
	}
}

func (w *writer) uint32(n int)    { w.bytes(binary.BigEndian.AppendUint32(nil, uint32(n))) }
func (w *writer) uint64(n uint64) { w.bytes(binary.BigEndian.AppendUint64(nil, n)) }

func (w *writer) encode(g curve.Group, points []byte, form Form) {
	whole := w.curve.PointSize(g)
	size, count := whole, len(points)/whole
	if form == Compressed {
		size /= 2
	}
	encoded := slices.Grow(w.buffers[0][:0], count*size)[:count*size]
	w.buffers = [2][]byte{w.buffers[1], encoded}
	if form == Dump {
		hostmem.Copy(encoded, points)
	} else {
		arith.Parallel(count, 1<<10, func(lo, hi int) {
			arith.ID(w.curve).Codec(int(g)).Encode(encoded[lo*size:hi*size], points[lo*whole:hi*whole], form == Compressed)
		})
	}
	w.bytes(encoded)
}

// points writes single points, which are raw in a dump.
func (w *writer) points(points ...curve.Point) {
	form := Raw
	if w.form == Compressed {
		form = Compressed
	}
	for _, p := range points {
		w.encode(p.Group(), p.Bytes(), form)
	}
}

func (w *writer) list(g curve.Group, source curve.PointSource) {
	if w.form == Dump {
		w.bytes(binary.LittleEndian.AppendUint64(nil, uint64(source.Len())))
	} else {
		w.uint32(source.Len())
	}
	if w.err == nil {
		w.err = binfile.EachBatch(source, w.curve.PointSize(g), 1<<18, func(points []byte) error {
			w.encode(g, points, w.form)
			return w.err
		})
	}
}

// Write writes the key as gnark does. It reads the points from their sources a batch at a time.
func (k Key) Write(to io.Writer, form Form) error {
	w, key := &writer{to: to, curve: k.Curve, form: form}, &k.Points
	if form == Dump {
		w.bytes([]byte(DumpMarker))
	}
	w.bytes(arith.EncodeDomain(arith.ID(k.Curve).Fr(), key.Domain.LogSize, key.Domain.Root, key.Domain.Shift))
	w.points(key.Alpha1, key.Beta1, key.Delta1)
	if form == Dump {
		w.points(key.Beta2, key.Delta2)
		w.masks(k)
	}
	for _, source := range []curve.PointSource{key.A.Points, key.B1.Points, key.H, key.L.Points} {
		w.list(curve.G1, source)
	}
	if form != Dump {
		w.points(key.Beta2, key.Delta2)
	}
	w.list(curve.G2, key.B2.Points)
	if form != Dump {
		w.masks(k)
	}
	for _, basis := range k.Bases {
		w.list(curve.G1, basis.Commit)
		w.list(curve.G1, basis.Knowledge)
	}
	return w.wait()
}

// masks also writes the count that follows them.
func (w *writer) masks(k Key) {
	wires := len(k.InfinityA)
	for _, n := range []int{wires, wires - k.Points.A.Points.Len(), wires - k.Points.B2.Points.Len()} {
		w.uint64(uint64(n))
	}
	w.bytes(arith.View[byte](k.InfinityA))
	w.bytes(arith.View[byte](k.InfinityB))
	w.uint32(len(k.Bases))
}

// VerifyingParts are what a verifying key is made of.
type VerifyingParts struct {
	Key    *groth16.ProvingKey // for its single points
	Gamma2 curve.Point
	IC     curve.PointSource
	// For each commitment, Hashed has the inputs that it covers, and Pedersen has G and -σG.
	Hashed   [][]int
	Pedersen [][2]curve.Point
}

// Build returns the key in gnark's type.
func (v VerifyingParts) Build() (gnark.VerifyingKey, error) {
	var file bytes.Buffer
	w, key := &writer{to: &file, curve: v.Key.Curve, form: Raw}, v.Key
	w.points(key.Alpha1, key.Beta1, key.Beta2, v.Gamma2, key.Delta1, key.Delta2)
	w.list(curve.G1, v.IC)
	w.uint32(len(v.Hashed))
	for _, inputs := range v.Hashed {
		w.uint32(len(inputs))
		for _, input := range inputs {
			w.uint64(uint64(input))
		}
	}
	w.uint32(len(v.Pedersen))
	for _, pair := range v.Pedersen {
		w.points(pair[:]...)
	}
	if err := w.wait(); err != nil {
		return nil, err
	}
	vk := gnark.NewVerifyingKey(ID(w.curve))
	_, err := vk.ReadFrom(&file)
	return vk, err
}
