package gpu

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/stage"
)

// Keyed is what the input of a proving graph must be for its items to get VRAM.
type Keyed interface {
	// ProvingKey returns the key that the item is proved with.
	ProvingKey() *Key
}

// keyOf returns nil if the item has no key.
func keyOf(item stage.Item) *Key {
	if input, ok := item.Input().(Keyed); ok {
		return input.ProvingKey()
	}
	return nil
}

// Key is a proving key prepared for a backend. It is safe for concurrent use.
type Key struct {
	backend   *Backend
	key       *groth16.ProvingKey
	resident  *device.Resident
	loadTime  time.Duration
	batchSize int
	options   LoadOptions
	company   company

	mu         sync.Mutex
	workspaces map[stage.Grant]*Workspace // of the items in flight
}

// KeyStats says what a key takes, in bytes, and took to load. Each card has a
// layout of its own, and each size is the largest over the cards.
type KeyStats struct {
	// Resident is on each card that holds the key. Precomputed is the part of
	// that which holds shifted copies of points.
	Resident    int64 `json:"resident_bytes"`
	Precomputed int64 `json:"precomputed_bytes"`
	// Streamed is in pinned host memory, and crosses the bus for every proof.
	Streamed int64 `json:"streamed_bytes"`
	// HostWitness says that a witness does not fit on some card, which then reads
	// it from pinned host memory.
	HostWitness bool `json:"host_witness"`
	// Workspace is the VRAM of one partition.
	Workspace int64         `json:"workspace_bytes"`
	LoadTime  time.Duration `json:"load_time_ns"`
}

// LoadKey prepares a key, and puts it on every card that has room now, or else on
// one that can evict idle keys. If part of it must be streamed, it waits for running
// proofs to return that much host memory. A card that is too small for the key gets
// none of its proofs. The error for a malformed key is a [*groth16.InputError].
//
// The key must stay open until the result is closed: a card that had to evict
// it reads it again. progress may be nil.
func (b *Backend) LoadKey(ctx context.Context, key *groth16.ProvingKey, progress Progress) (*Key, error) {
	return b.LoadKeyWith(ctx, key, LoadOptions{Progress: progress})
}

// KeepKey is [Backend.LoadKey] for a small key whose proofs are urgent. The key stays
// on the cards as [device.Spec.Keep] describes, and takes no room for precomputed multiples.
func (b *Backend) KeepKey(ctx context.Context, key *groth16.ProvingKey, progress Progress) (*Key, error) {
	return b.LoadKeyWith(ctx, key, LoadOptions{Progress: progress, Keep: true})
}

// LoadOptions say how a key will be used.
type LoadOptions struct {
	// Progress may be nil.
	Progress Progress
	// Keep has the effect of [Backend.KeepKey].
	Keep bool
	// NoB1 and Prepared say that most partitions will take those [Shortcuts]. The points
	// that they make needless get no memory, and are read from the key when a partition needs them.
	NoB1     bool
	Prepared *groth16.Prepared
	// Packed says that every partition will take that shortcut. Any other is refused.
	Packed bool
}

func (o LoadOptions) shortcuts() Shortcuts { return Shortcuts{o.NoB1, o.Prepared != nil, o.Packed} }

// LoadKeyWith is [Backend.LoadKey] with options.
func (b *Backend) LoadKeyWith(ctx context.Context, key *groth16.ProvingKey, o LoadOptions) (*Key, error) {
	start := time.Now()
	spec, err := validSpecOf(key, o)
	if err != nil {
		return nil, err
	}
	resident, err := b.base.Load(ctx, spec, o.Progress)
	if errors.Is(err, graph.ErrNeverFits) {
		return nil, fmt.Errorf("with this key, %w", err)
	} else if err != nil {
		return nil, blameInput(err)
	}
	return &Key{
		backend: b, key: key, options: o, resident: resident, loadTime: time.Since(start),
		batchSize: min(b.BatchSize(key), resident.StackSize()), workspaces: map[stage.Grant]*Workspace{},
	}, nil
}

// Groth16 returns the key that was loaded.
func (k *Key) Groth16() *groth16.ProvingKey { return k.key }

// Shortcuts returns those that the key was loaded for.
func (k *Key) Shortcuts() Shortcuts { return k.options.shortcuts() }

// Backend returns the backend that the key is loaded on.
func (k *Key) Backend() *Backend { return k.backend }

// Resident returns the key as package device has it.
func (k *Key) Resident() *device.Resident { return k.resident }

// Stats says what the key takes.
func (k *Key) Stats() KeyStats {
	s := k.resident.Stats()
	return KeyStats{
		Resident: s.Resident, Precomputed: s.Precomputed, Streamed: s.Streamed,
		HostWitness: s.PinnedVectors > 0, Workspace: s.Workspace, LoadTime: k.loadTime,
	}
}

// Loads returns how often the key has been put on a card. More than once for
// each card means that it was evicted in between.
func (k *Key) Loads() int { return k.resident.Loads() }

// VRAMBytes returns the VRAM tokens of one partition's [Workspace]. On the CPU
// it is a single token, which stands for no memory.
func (k *Key) VRAMBytes() int64 { return k.resident.VRAMBytes() }

// HostBytes returns the host memory of one partition's [Workspace]: on the CPU
// its three vectors and what its MSMs work in, and on a card nothing.
func (k *Key) HostBytes() int64 { return k.resident.HostBytes() }

// TailBytes returns the host memory that [Key.TailOnCPU] works in.
func (k *Key) TailBytes() int64 { return device.HostMSMBytes(k.key.Curve, k.key.Variables) }

// Points returns a query's points in host memory, which [Query.Of] assigns to
// variables. They are the key's own if it has them in memory; otherwise the
// first call reads or computes them, and takes their size out of the host pool
// until the key is closed. Do not change them.
func (k *Key) Points(q Query) (groth16.Points, error) { return k.resident.Points(q.String()) }

// Refresh makes each card that holds the key upload its tables again before its
// next proof, in case a bit of them has flipped.
func (k *Key) Refresh() { k.resident.Refresh() }

// Unload takes the key off every card, once the proofs that are using it have
// ended. The next proof loads it again.
func (k *Key) Unload() { k.resident.Unload() }

// Close fails the partitions that wait for the key's memory, waits for those
// that have it, and frees it. It does not close the [groth16.ProvingKey]. It
// may be called again.
func (k *Key) Close() error { return k.resident.Close() }
