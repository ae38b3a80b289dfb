package gpu

import "github.com/provegraph/provegraph/groth16"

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

// FootprintOf works out what a key needs, without a device. If its witnesses can stay packed
// on a card, the figures for a card are those of a graph that takes that shortcut.
func FootprintOf(key *groth16.ProvingKey) (Footprint, error) {
	whole, err := footprintOf(key, LoadOptions{})
	if err != nil || !CanPack(key) {
		return whole, err
	}
	packed, err := footprintOf(key, LoadOptions{Packed: true})
	packed.HostOnCPU = whole.HostOnCPU
	return packed, err
}

func footprintOf(key *groth16.ProvingKey, o LoadOptions) (Footprint, error) {
	spec, err := validSpecOf(key, o)
	if err != nil {
		return Footprint{}, err
	}
	f, err := spec.Footprint()
	if err != nil {
		return Footprint{}, blameInput(err)
	}
	assignment := VectorBytes(key.Variables)
	if o.Packed {
		assignment = VectorBytes(key.Packing.PackedLen())
	} else if !key.HasMatrices() {
		assignment += 2 * VectorBytes(key.Domain.Size())
	}
	return Footprint{
		HostOnCPU: assignment + f.HostOnCPU,
		VRAM:      f.VRAM, HostOnCard: assignment,
		LeastVRAM: f.LeastVRAM, HostStreamed: assignment + f.Streamed,
	}, nil
}
