package gnarkview

import (
	"unsafe"

	bls "github.com/consensys/gnark-crypto/ecc/bls12-381"
	blsfr "github.com/consensys/gnark-crypto/ecc/bls12-381/fr"
	bn "github.com/consensys/gnark-crypto/ecc/bn254"
	bnfr "github.com/consensys/gnark-crypto/ecc/bn254/fr"

	"github.com/provegraph/provegraph/groth16"
)

type affine interface {
	bn.G1Affine | bn.G2Affine | bls.G1Affine | bls.G2Affine
}

func bytesOf[P affine](list []P) []byte {
	var p P
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(list))), len(list)*int(unsafe.Sizeof(p)))
}

func g1[P bn.G1Affine | bls.G1Affine](c groth16.Curve, list ...P) groth16.Points {
	return groth16.Points{Curve: c, Group: groth16.G1, Data: bytesOf(list)}
}

func g2[P bn.G2Affine | bls.G2Affine](c groth16.Curve, list ...P) groth16.Points {
	return groth16.Points{Curve: c, Group: groth16.G2, Data: bytesOf(list)}
}

func native[P affine](points ...groth16.Point) []P {
	list := make([]P, len(points))
	for i, p := range points {
		copy(bytesOf(list[i:i+1]), p.Bytes())
	}
	return list
}

func scalars[E bnfr.Element | blsfr.Element](list []E) []groth16.Scalar {
	return unsafe.Slice((*groth16.Scalar)(unsafe.Pointer(unsafe.SliceData(list))), len(list))
}
