package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/bits"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr"
	"github.com/consensys/gnark-crypto/ecc/bls12-381/kzg"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
)

// The names of the setup's points, and of the vector that each blob has on the device.
const (
	powers     = "powers"
	polynomial = "polynomial"
)

// setup is a structured reference string on a device.
type setup struct {
	resident *device.Resident
	domain   curve.Domain
}

// loadSetup puts the first 2^logSize powers τⁱ·G of an SRS on the device.
func loadSetup(ctx context.Context, backend *device.Backend, srs *kzg.SRS, logSize int) (*setup, error) {
	if logSize < 0 || logSize >= bits.Len(uint(len(srs.Pk.G1))) {
		return nil, fmt.Errorf("the SRS has %d powers, which is too few for blobs of 2^%d values", len(srs.Pk.G1), logSize)
	}
	n := 1 << logSize
	root, err := fr.Generator(uint64(n))
	if err != nil {
		return nil, err
	}
	// No transform here uses the coset, so any shift outside the domain will do.
	domain := curve.Domain{LogSize: logSize, Root: root.Bits(), Shift: curve.Scalar{7}}

	// gnark-crypto and provegraph keep a point in the same form, as little-endian limbs.
	data, err := binary.Append(nil, binary.LittleEndian, srs.Pk.G1[:n])
	if err != nil {
		return nil, err
	}
	resident, err := backend.Load(ctx, device.Spec{
		Curve: curve.BLS12381,
		Points: []device.PointSet{
			{Name: powers, Group: curve.G1, Source: curve.Points{Curve: curve.BLS12381, Group: curve.G1, Data: data}, Vector: polynomial},
		},
		Domains: []curve.Domain{domain},
		Vectors: []device.VectorSpec{{Name: polynomial, Len: n}},
	}, nil)
	if err != nil {
		return nil, err
	}
	return &setup{resident, domain}, nil
}
