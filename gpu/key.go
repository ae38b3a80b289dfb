package gpu

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/curve"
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

	hostPoints [queryCount]func() (groth16.Points, error)
	cpuDomain  func() *curve.Domain

	closed bool // guarded by the backend's lock
}

// KeyStats says what a key takes, in bytes, and took to load.
type KeyStats struct {
	// Resident is on each card that holds the key. Precomputed is the part of
	// that which holds shifted copies of points.
	Resident    int64 `json:"resident_bytes"`
	Precomputed int64 `json:"precomputed_bytes"`
	// Streamed is in pinned host memory, and crosses the bus for every proof.
	Streamed int64 `json:"streamed_bytes"`
	// Workspace is the VRAM of one partition.
	Workspace int64         `json:"workspace_bytes"`
	LoadTime  time.Duration `json:"load_time_ns"`
}

// Progress hears how many bytes of a key's points are loaded, of how many. Its
// calls do not overlap.
type Progress func(done, total int64)

// LoadKey prepares a valid key, and puts it on every card that has room now.
// The key must stay open until the result is closed: a card that had to evict
// it reads it again. progress may be nil.
func (b *Backend) LoadKey(ctx context.Context, key *groth16.ProvingKey, progress Progress) (_ *Key, err error) {
	if max(key.Variables, key.Domain.Size()) > card.MaxVariables {
		return nil, fmt.Errorf("the key has %d variables and %d rows, and the limit is 2^30", key.Variables, key.Domain.Size())
	}
	start := time.Now()
	k := &Key{backend: b, key: key}
	for q := range queryCount {
		k.hostPoints[q] = sync.OnceValues(func() (groth16.Points, error) { return k.readPoints(q) })
	}
	k.cpuDomain = sync.OnceValue(func() *curve.Domain {
		return curve.ID(key.Curve).Fr().NewDomain(key.Domain.LogSize, key.Domain.Root, key.Domain.Shift)
	})

	b.mu.Lock()
	closed := b.closed
	b.keys[k] = struct{}{}
	b.mu.Unlock()
	switch {
	case closed:
		err = ErrClosed
	case b.OnCard():
		err = k.loadOnCards(ctx, progress)
	default:
		err = k.loadOnCPU(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, k.Close())
	}
	k.stats.LoadTime = time.Since(start)
	return k, nil
}

func (k *Key) loadOnCPU(ctx context.Context) error {
	if need, have := k.HostBytes(), k.backend.options.HostMemory; need > have {
		return fmt.Errorf("a proof with this key needs %s of host memory, and there is %s", bytesText(need), bytesText(have))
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

// Points returns a query's points in host memory, which [Query.Of] assigns to
// variables. They are the key's own if it has them in memory; otherwise the
// first call reads or computes them. Do not change them.
func (k *Key) Points(q Query) (groth16.Points, error) { return k.hostPoints[q]() }

func (k *Key) readPoints(q Query) (groth16.Points, error) {
	source := q.Of(k.key).Points
	if points, ok := source.(groth16.Points); ok {
		return points, nil
	}
	c := k.key.Curve
	points := groth16.Points{Curve: c, Group: q.Group(), Data: make([]byte, source.Len()*c.PointSize(q.Group()))}
	return points, k.backend.Accelerate(c, q.Group(), source).ReadPoints(points.Data, 0)
}

func (k *Key) onCPU(q Query) (cpu.Query, error) {
	points, err := k.Points(q)
	query := q.Of(k.key)
	return cpu.Query{Points: points, First: query.First, Mask: query.Mask}, err
}

// Close fails the partitions that wait for the key's memory, waits for those
// that have it, and frees it. It does not close the [groth16.ProvingKey].
func (k *Key) Close() error {
	b := k.backend
	b.mu.Lock()
	again := k.closed
	k.closed = true
	for _, d := range b.devices {
		for d.residents[k] != nil && d.residents[k].users > 0 {
			b.released.Wait()
		}
		if r := d.residents[k]; r != nil {
			d.evict(r)
		}
	}
	delete(b.keys, k)
	b.mu.Unlock()
	b.vram.Wake()
	if again || k.layout == nil || k.layout.streamed == nil {
		return nil
	}
	return k.layout.streamed.Close()
}

// Accelerate returns a source of the same points that a card computes, if
// source is a [groth16.LogSource] and there is a card.
func (b *Backend) Accelerate(c groth16.Curve, g groth16.Group, source groth16.PointSource) groth16.PointSource {
	if _, ok := source.(groth16.LogSource); !ok || !b.OnCard() {
		return source
	}
	return expanded{source, b.devices[0], c, g}
}

type expanded struct {
	groth16.PointSource
	device *Device
	curve  groth16.Curve
	group  groth16.Group
}

func (e expanded) ReadPoints(dst []byte, first int) error {
	count := len(dst) / e.curve.PointSize(e.group)
	if first < 0 || first+count > e.Len() {
		return fmt.Errorf("there are %d points, so not %d from index %d on", e.Len(), count, first)
	}
	kernels, err := e.device.card.Kernels(e.curve)
	if err != nil {
		return err
	}
	return e.device.copier.Load(context.Background(), kernels,
		card.Load{Group: e.group, Source: e.PointSource, First: first, Count: count, Host: dst})
}
