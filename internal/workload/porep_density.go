package workload

import "github.com/provegraph/provegraph/groth16/bellman"

// Density returns which variables the circuit uses in A and in B, as Filecoin's
// synthesis would. It needs no key.
func (p *PoRep) Density() bellman.Density {
	c := p.columns()
	aux := func(side int) []uint64 {
		words := make([]uint64, (p.blocks*blockSize+63)/64)
		slots := c.used(side)
		for block := range p.blocks {
			for _, slot := range slots {
				v := block*blockSize + slot
				words[v/64] |= 1 << (v % 64)
			}
		}
		return words
	}
	inputs := make([]uint64, (Filecoin.Inputs+63)/64)
	inputs[0] = 1 // B has only the constant
	return bellman.Density{AAux: aux(0), BInput: inputs, BAux: aux(1)}
}
