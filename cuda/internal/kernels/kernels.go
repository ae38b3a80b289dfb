// Package kernels holds the CUDA sources, and says how they are compiled.
package kernels

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
)

// Sources are the kernel sources and their headers.
//
//go:embed *.cu *.cuh
var Sources embed.FS

// Unit is one compilation of a source. A card loads only the units it uses.
type Unit struct {
	Name   string // also the prefix of its kernels' names
	Source string
	Curve  string
	Group  int
}

// Units lists every compilation.
var Units = []Unit{
	{"index", "index.cu", "", 0},
	{"bn254_fr", "scalar.cu", "Bn254", 0},
	{"bn254_g1", "group.cu", "Bn254", 1},
	{"bn254_g2", "group.cu", "Bn254", 2},
	{"bls12381_fr", "scalar.cu", "Bls12381", 0},
	{"bls12381_g1", "group.cu", "Bls12381", 1},
	{"bls12381_g2", "group.cu", "Bls12381", 2},
}

// Flags returns the compiler's flags for the unit, for nvcc or for the host.
func (u Unit) Flags() []string {
	return []string{"-std=c++17", "-DUNIT=" + u.Name, "-DCURVE=" + u.Curve, fmt.Sprint("-DGROUP=", u.Group)}
}

// Targets are nvcc's flags for the cards that the images serve. Later cards
// compile the PTX when they first load it.
//
// The images are built with nvcc 12.8, the oldest that knows sm_100 and sm_120,
// so that any CUDA 12 driver loads them. They use the default compression,
// because drivers before CUDA 12.4 cannot read the other modes.
var Targets = []string{
	"-gencode=arch=compute_75,code=sm_75",
	"-gencode=arch=compute_80,code=[sm_80,sm_90,sm_100,sm_120,compute_80]",
	"-Xfatbin=-compress-all",
}

// Stamp is a digest of everything that the images are made from.
func Stamp() (string, error) {
	hash := sha256.New()
	_, _ = fmt.Fprintln(hash, Targets)
	for _, u := range Units {
		_, _ = fmt.Fprintln(hash, u.Source, u.Flags())
	}
	err := fs.WalkDir(Sources, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := Sources.ReadFile(name)
		_, _ = fmt.Fprintf(hash, "%s %d\n%s", name, len(text), text)
		return err
	})
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}
