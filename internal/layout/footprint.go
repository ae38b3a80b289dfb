package layout

import (
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/blame"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// Footprint is what one proof at a time needs, in bytes, as values for
// the HostMemory and VRAM of [device.Options], with the other options at their defaults.
type Footprint struct {
	// HostOnCPU is the host memory without a card.
	HostOnCPU int64
	// VRAM keeps the whole key on a card, and HostOnCard goes with it.
	VRAM, HostOnCard int64
	// LeastVRAM proves with the key's points streamed, and HostStreamed goes with it.
	LeastVRAM, HostStreamed int64
}

// FootprintOf works out what a key needs under the default plan and without prepared points. It needs no device.
func FootprintOf(key *groth16.ProvingKey) (Footprint, error) {
	if err := inputfile.Guard(key.Validate); err != nil {
		return Footprint{}, &groth16.InputError{Err: err}
	}
	key = key.WithoutB1()
	assignment := device.VectorBytes(key.Variables)
	if !key.HasMatrices() {
		assignment += 2 * device.VectorBytes(key.Domain.Size())
	}
	host, vram, leastVRAM, streamed, err := Spec(key, false).Footprint()
	onCPU := assignment + host
	if err == nil && CanPack(key) {
		assignment = device.VectorBytes(key.Packing.PackedLen())
		_, vram, leastVRAM, streamed, err = Spec(key, true).Footprint()
	}
	return Footprint{
		HostOnCPU: onCPU,
		VRAM:      vram, HostOnCard: assignment,
		LeastVRAM: leastVRAM, HostStreamed: assignment + streamed,
	}, blame.Input(err)
}
