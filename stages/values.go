package stages

import (
	"runtime"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
)

// Partition is one witness against one key: the unit that flows through a graph.
type Partition struct {
	Key    *gpu.Key
	Source Source
	// Blinding fixes r and s, for tests. Nil draws them from crypto/rand.
	Blinding *groth16.Blinding
	// Pack lets a [PackedSynthesizer] give its witness packed. Every stage must then
	// accept that in an [Assignment], and later a witness that is only on the card. A
	// Prover of package pipelines sets it for a graph of built-in stages.
	Pack bool
	// Shortcuts are those that the partition takes. A Prover of package pipelines sets the ones
	// that its graph allows. With NoB1, Blinding goes to [groth16.Randomize].
	Shortcuts gpu.Shortcuts
}

// TakenShortcuts implements [gpu.Shortened].
func (p Partition) TakenShortcuts() gpu.Shortcuts { return p.Shortcuts }

// packed reports whether the partition's witness is synthesized in packed form.
func (p Partition) packed() bool {
	_, can := p.Source.(PackedSynthesizer)
	return p.Pack && can && p.Key.Groth16().Packing != nil && p.Source.Rows() == 0
}

// Share implements [stage.Light]. A card proves a key of up to 2^22 rows faster than four cores
// compute its witnesses, and those are small enough for every core to hold one.
func (p Partition) Share() int {
	const mostLogSize, defaultWorkers = 22, 4
	if p.Key == nil || !p.Key.Backend().OnCard() || p.Key.Groth16().Domain.LogSize > mostLogSize {
		return 1
	}
	return runtime.GOMAXPROCS(0) / defaultWorkers
}

// ProvingKey implements [gpu.Keyed].
func (p Partition) ProvingKey() *gpu.Key { return p.Key }

// Assignment is a partition's values in host memory.
type Assignment struct {
	// Witness has a plain value for each variable. It lasts until assemble.
	Witness *gpu.HostVector
	// A and B are the two sides of each constraint, in Montgomery form, or nil
	// if the key's matrices give them. They last until the upload.
	A, B *gpu.HostVector
	// Packed says that Witness is in the form of the key's Packing, and lasts only
	// until the upload. It is never set without [Partition.Pack].
	Packed bool

	bits *gpu.Bits
}

// Uploaded is a partition in its [gpu.Workspace]. The stages after it compute from
// these vectors, wherever they are: [gpu.Vector] says how to pass on a change.
type Uploaded struct {
	// Witness has a plain value for each variable. After the built-in upload it is
	// on the card if there is one, and on the host too unless it was packed.
	Witness gpu.Vector
	// A and B are the two sides of each constraint, in Montgomery form. If both are
	// empty, those that were uploaded are used, or else the key's matrices give them.
	// The ntt stage overwrites them, so a stage that reads them must come before it.
	A, B gpu.Vector
}

// Quotient holds the plain scalars for the H points. The built-in stage leaves them
// on the card if there is one. If a plug-in leaves them on the host, h-msm uploads them.
type Quotient struct{ H gpu.Vector }

// HSum is the sum of the H points times the quotient.
type HSum struct{ H groth16.Point }

// WitnessSums holds sums of the witness against some or all of A, B1, B2 and L.
type WitnessSums struct {
	Sums gpu.Sums
	// Public is the witness's public values, without the constant one.
	Public []groth16.Scalar
}

// Result is a proof with its public values.
type Result struct {
	Proof  groth16.Proof
	Public []groth16.Scalar
	// Verified is false if the graph has no verify stage, or the key no
	// verifying key.
	Verified bool
}
