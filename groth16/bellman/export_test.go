package bellman

import "github.com/provegraph/provegraph/groth16"

// DensityOf returns the density of a key in bellman's form, such as
// [WriteParams] takes.
func DensityOf(key *groth16.ProvingKey) (Density, error) {
	if err := checkForm(key); err != nil {
		return Density{}, err
	}
	inputs := key.Public + 1
	part := func(mask []uint64, from, to int) []uint64 {
		dst := make([]uint64, words(to-from))
		copyBits(dst, 0, mask, from, to-from)
		return dst
	}
	return Density{part(key.A.Mask, inputs, key.Variables), part(key.B1.Mask, 0, inputs), part(key.B1.Mask, inputs, key.Variables)}, nil
}
