package bellman

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/binfile"
)

// writeBatch is how many points are read, converted and written at once.
const writeBatch = 1 << 20

func checkForm(key *groth16.ProvingKey) error {
	if err := key.Validate(); err != nil {
		return err
	}
	inputs := key.Public + 1
	if key.Curve != Curve || key.Form != groth16.Coefficients || key.Domain != Domain(key.Domain.LogSize) ||
		key.VerifyingKey == nil || key.L.Mask != nil || key.L.Points.Len() != key.Variables-inputs ||
		key.A.Mask == nil || key.B1.Mask == nil || !slices.Equal(key.B1.Mask, key.B2.Mask) ||
		copyBits(make([]uint64, words(inputs)), 0, key.A.Mask, 0, inputs) != inputs {
		return errors.New("the key does not have bellman's curve, domain and form")
	}
	return nil
}

// WriteVerifyingKey writes the verifying key of a key in bellman's form. The
// file has two points that only the proving key holds.
func WriteVerifyingKey(w io.Writer, key *groth16.ProvingKey) error {
	if err := checkForm(key); err != nil {
		return err
	}
	vk := key.VerifyingKey
	for _, p := range []curve.Point{key.Alpha1, key.Beta1, key.Beta2, vk.Gamma2, key.Delta1, key.Delta2} {
		encoded := make([]byte, Curve.PointSize(p.Group()))
		codecOf(p.Group()).Encode(encoded, p.Bytes(), false)
		if _, err := w.Write(encoded); err != nil {
			return err
		}
	}
	return writeList(w, curve.G1, vk.IC)
}

// VerifyingKeySize returns the size of a verifying key's file, with which a .params starts.
func VerifyingKeySize(vk *groth16.VerifyingKey) int64 {
	return int64(3*Curve.PointSize(curve.G1) + 3*Curve.PointSize(curve.G2) + binary.Size(uint32(0)) + len(vk.IC.Data))
}

// WriteParams writes a key in bellman's form as a .params, streaming its points
// from their sources.
func WriteParams(w io.Writer, key *groth16.ProvingKey) error {
	if err := WriteVerifyingKey(w, key); err != nil {
		return err
	}
	for _, source := range []curve.PointSource{key.H, key.L.Points, key.A.Points, key.B1.Points} {
		if err := writeList(w, curve.G1, source); err != nil {
			return err
		}
	}
	return writeList(w, curve.G2, key.B2.Points)
}

func writeList(w io.Writer, g curve.Group, source curve.PointSource) error {
	if _, err := w.Write(binary.BigEndian.AppendUint32(nil, uint32(source.Len()))); err != nil {
		return err
	}
	size := Curve.PointSize(g)
	encoded := make([]byte, min(source.Len(), writeBatch)*size)
	var writing errgroup.Group // one batch is written while the next is read
	err := binfile.EachBatch(source, size, writeBatch, func(points []byte) error {
		if err := writing.Wait(); err != nil {
			return err
		}
		arith.Parallel(len(points)/size, 1024, func(lo, hi int) {
			codecOf(g).Encode(encoded[lo*size:hi*size], points[lo*size:hi*size], false)
		})
		writing.Go(func() error {
			_, err := w.Write(encoded[:len(points)])
			return err
		})
		return nil
	})
	return cmp.Or(err, writing.Wait())
}
