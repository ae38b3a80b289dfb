package gpu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/gpu/card"
	"github.com/provegraph/provegraph/internal/gpu/cpu"
)

// ErrClosed is returned for the use of a key or backend that has been closed.
var ErrClosed = errors.New("the key or its device is closed")

// Keyed is what the input of a graph must be for its items to get VRAM.
type Keyed interface {
	// ProvingKey returns the key that the item is proved with.
	ProvingKey() *Key
}

// Key is a proving key prepared for a backend. It is safe for concurrent use.
type Key struct {
	backend *Backend
	key     *groth16.ProvingKey
	layout  *layout // nil on the CPU
	stats   KeyStats

	hostPoints [queryCount]hostPoints
	cpuDomain  func() *arith.Domain

	loads   atomic.Int64
	loading sync.WaitGroup
	close   func() error
	closed  bool // guarded by the backend's lock
}

// KeyStats says what a key takes, in bytes, and took to load.
type KeyStats struct {
	// Resident is on each card that holds the key. Precomputed is the part of
	// that which holds shifted copies of points.
	Resident    int64 `json:"resident_bytes"`
	Precomputed int64 `json:"precomputed_bytes"`
	// Streamed is in pinned host memory, and crosses the bus for every proof.
	Streamed int64 `json:"streamed_bytes"`
	// HostWitness says that a witness does not fit on the card, which then reads
	// it from pinned host memory.
	HostWitness bool `json:"host_witness"`
	// Workspace is the VRAM of one partition.
	Workspace int64         `json:"workspace_bytes"`
	LoadTime  time.Duration `json:"load_time_ns"`
}

// Progress hears how many bytes of a key's points are loaded, of how many. Its
// calls do not overlap.
type Progress func(done, total int64)

// LoadKey prepares a valid key, and puts it on every card that has room now, or
// else on one that can evict idle keys. If part of it must be streamed, it waits
// for running proofs to return that much host memory.
//
// The key must stay open until the result is closed: a card that had to evict
// it reads it again. progress may be nil.
func (b *Backend) LoadKey(ctx context.Context, key *groth16.ProvingKey, progress Progress) (_ *Key, err error) {
	if max(key.Variables, key.Domain.Size()) > card.MaxVariables {
		return nil, fmt.Errorf("the key has %d variables and %d rows, and the limit is 2^30", key.Variables, key.Domain.Size())
	}
	start := time.Now()
	k := &Key{backend: b, key: key}
	k.close = sync.OnceValue(k.free)
	k.cpuDomain = sync.OnceValue(func() *arith.Domain {
		return arith.ID(key.Curve).Fr().NewDomain(key.Domain.LogSize, key.Domain.Root, key.Domain.Shift)
	})
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(b.closing, func() { cancel(ErrClosed) })()

	k.loading.Add(1)
	loaded := false // stays so if the key's source or progress panics
	defer func() {
		if k.loading.Done(); !loaded {
			err = errors.Join(err, k.Close())
		}
	}()
	b.mu.Lock()
	b.keys[k] = struct{}{}
	b.mu.Unlock()
	switch err = cmp.Or(context.Cause(b.closing), context.Cause(ctx), b.Err()); {
	case err != nil:
	case b.OnCard():
		err = k.loadOnCards(ctx, progress)
	default:
		err = k.loadOnCPU(ctx)
	}
	if err = cmp.Or(err, context.Cause(b.closing)); err != nil {
		return nil, err
	}
	k.stats.LoadTime, loaded = time.Since(start), true
	return k, nil
}

func (k *Key) loadOnCPU(ctx context.Context) error {
	need := k.HostBytes()
	for q := range queryCount {
		need += k.copyBytes(q)
	}
	if pool := k.backend.host.Stats(); need > pool.Size {
		return fmt.Errorf("a proof with this key %w: it needs %s of host memory, and there is %s",
			graph.ErrNeverFits, bytesText(need), bytesText(pool.Size))
	}
	for q := range queryCount {
		if _, err := k.Points(q); err != nil {
			return err
		}
		if err := context.Cause(ctx); err != nil {
			return err
		}
	}
	k.cpuDomain()
	return nil
}

// Groth16 returns the key that was loaded.
func (k *Key) Groth16() *groth16.ProvingKey { return k.key }

// Backend returns the backend that the key is loaded on.
func (k *Key) Backend() *Backend { return k.backend }

// Stats says what the key takes.
func (k *Key) Stats() KeyStats { return k.stats }

// Loads returns how often the key has been put on a card. More than once for
// each card means that it was evicted in between.
func (k *Key) Loads() int { return int(k.loads.Load()) }

// VRAMBytes returns the VRAM tokens of one partition's [Workspace]. On the CPU
// it is a single token, which stands for no memory.
func (k *Key) VRAMBytes() int64 { return max(k.stats.Workspace, 1) }

// HostBytes returns the host memory of one partition's [Workspace]: on the CPU
// its three vectors and what its MSMs work in, and on a card nothing.
func (k *Key) HostBytes() int64 {
	if k.backend.OnCard() {
		return 0
	}
	n := k.key.Domain.Size()
	return 3*VectorBytes(n) + cpu.WorkingBytes(k.key.Curve, n) + k.TailBytes()
}

// TailBytes returns the host memory that [Split.TailOnCPU] works in.
func (k *Key) TailBytes() int64 { return cpu.WorkingBytes(k.key.Curve, k.key.Variables) }

// Close fails the partitions that wait for the key's memory, waits for those
// that have it, and frees it. It does not close the [groth16.ProvingKey]. It
// may be called again.
func (k *Key) Close() error { return k.close() }

func (k *Key) free() error {
	b := k.backend
	b.mu.Lock()
	k.closed = true
	b.mu.Unlock()
	b.vram.Wake()
	k.loading.Wait()

	b.mu.Lock()
	for _, d := range b.devices {
		for d.residents[k] != nil && d.residents[k].users > 0 {
			b.released.Wait()
		}
		if r := d.residents[k]; r != nil {
			d.evict(r)
		}
	}
	b.mu.Unlock()
	b.vram.Wake()

	err := k.dropPoints()
	if k.layout != nil && k.layout.streamed != nil {
		err = errors.Join(err, k.layout.streamed.Close())
	}
	// Last, so that the backend waits for all of the above before it closes.
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.keys, k)
	return err
}
