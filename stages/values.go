package stages

import (
	"runtime"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/trait"
)

// Partition is one witness against one key: the unit that flows through a graph.
type Partition struct {
	Key    *gpu.Key
	Source Source
	// Blinding fixes r and s. Nil draws them from crypto/rand.
	Blinding *groth16.Blinding
}

// packed reports whether the partition's witness is synthesized in packed form.
func (p Partition) packed() bool {
	_, can := p.Source.(trait.Packed)
	return can && p.Key.Plan().Takes(gpu.PackedWitness)
}

// HostWorkers is how many partitions are synthesized at once by default, and how many are assembled. Small ones
// get a worker for each core.
const HostWorkers = 4

// Share implements [stage.Light]. A card proves a key of up to 2^22 rows faster than four cores
// compute its witnesses, and those are small enough for every core to hold one. The CPU proves far smaller ones side by side.
func (p Partition) Share() int {
	const mostLogSize = 22
	if p.Key == nil || p.Key.Groth16().Domain.LogSize > mostLogSize || !p.Key.Backend().OnCard() && !p.Resident().IsSmall() {
		return 1
	}
	return runtime.GOMAXPROCS(0) / HostWorkers
}

// ProvingKey returns the key, for [gpu.WorkspaceOf].
func (p Partition) ProvingKey() *gpu.Key { return p.Key }

// Resident implements [device.Input].
func (p Partition) Resident() *device.Resident {
	if p.Key == nil {
		return nil
	}
	return p.Key.Resident()
}

// Assignment is a partition's values in host memory.
type Assignment struct {
	// Witness has a plain value for each variable, and lasts until assemble. It is nil if the witness is packed.
	Witness *device.HostVector
	// Packed is in the form of the key's Packing, and lasts until the upload. A stage that sets Witness overrides it.
	Packed *device.HostVector
	// A and B are the two sides of each constraint, in Montgomery form, or nil
	// if the key's matrices give them. They last until the upload.
	A, B *device.HostVector
}

// Values returns the witness's plain values, which must not be changed. It expands a packed
// witness, for which the stage should need [device.VectorBytes] of host memory.
func (a Assignment) Values(key *gpu.Key) []curve.Scalar {
	if a.Witness != nil {
		return a.Witness.Values
	}
	values := make([]curve.Scalar, key.Groth16().Variables)
	key.Groth16().Packing.Unpack(values, a.Packed.Values)
	return values
}

// Uploaded is a partition in its [gpu.Workspace]. The stages after it compute from
// these vectors, wherever they are: [device.Vector] says how to pass on a change.
type Uploaded struct {
	// Witness has a plain value for each variable. After the built-in upload it is packed, or else it
	// is on the host, and on the card if there is one.
	Witness device.Vector
	// A and B are the two sides of each constraint, in Montgomery form. If both are
	// empty, those that were uploaded are used, or else the key's matrices give them.
	// The ntt stage overwrites them, so a stage that reads them must come before it.
	A, B device.Vector
}

// completed fills in what a plug-in has uploaded and left out of its output.
func (u Uploaded) completed(slot *gpu.Slot) Uploaded {
	uploaded := slot.Uploaded()
	if u.Witness.Len == 0 {
		u.Witness = uploaded.Witness
	}
	if u.A.Len == 0 && u.B.Len == 0 {
		u.A, u.B = uploaded.A, uploaded.B
	}
	return u
}

// Quotient holds the plain scalars for the H points, in the key's form. The built-in stage leaves them
// on the card if there is one. If a plug-in leaves them on the host, h-msm uploads them.
type Quotient struct{ H device.Vector }

// HSum is the sum of the H points times the quotient.
type HSum struct{ H curve.Point }

// WitnessSums holds sums of the witness against some or all of the queries that the key has.
type WitnessSums struct {
	Sums gpu.Sums
	// Public is the witness's public values, without the constant one.
	Public []curve.Scalar
}

// Result is a proof with its public values.
type Result struct {
	Proof  groth16.Proof
	Public []curve.Scalar
	// Verified is false if the graph has no verify stage, or the key no
	// verifying key.
	Verified bool
}
