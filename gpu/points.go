package gpu

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/gpu/card"
	"github.com/provegraph/provegraph/internal/gpu/cpu"
)

// hostPoints is a copy in host memory of a query that the key lacks there.
type hostPoints struct {
	mu     sync.Mutex
	data   []byte // nil until read
	closed bool
}

// Points returns a query's points in host memory, which [Query.Of] assigns to
// variables. They are the key's own if it has them in memory; otherwise the
// first call reads or computes them, and takes their size out of the host pool
// until the key is closed. Do not change them.
func (k *Key) Points(q Query) (groth16.Points, error) {
	h, b, source := &k.hostPoints[q], k.backend, q.Of(k.key).Points
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return groth16.Points{}, ErrClosed
	}
	if points, ok := source.(groth16.Points); ok {
		return points, nil
	}
	if h.data == nil {
		size := k.copyBytes(q)
		if err := checkRoom(b.host, size); err != nil {
			return groth16.Points{}, fmt.Errorf("holding the %v points: %w", q, err)
		}
		data := make([]byte, size)
		if err := b.Accelerate(k.key.Curve, q.Group(), source).ReadPoints(data, 0); err != nil {
			return groth16.Points{}, err
		}
		if err := b.host.Grow(-size); err != nil {
			return groth16.Points{}, err
		}
		h.data = data
	}
	return groth16.Points{Curve: k.key.Curve, Group: q.Group(), Data: h.data}, nil
}

// copyBytes returns the host memory that [Key.Points] takes for a query.
func (k *Key) copyBytes(q Query) int64 {
	source := q.Of(k.key).Points
	if _, ok := source.(groth16.Points); ok {
		return 0
	}
	return int64(source.Len()) * int64(k.key.Curve.PointSize(q.Group()))
}

func (k *Key) dropPoints() (err error) {
	for q := range k.hostPoints {
		h := &k.hostPoints[q]
		h.mu.Lock()
		err = errors.Join(err, k.backend.host.Grow(int64(len(h.data))))
		h.data, h.closed = nil, true
		h.mu.Unlock()
	}
	return err
}

func (k *Key) onCPU(q Query) (cpu.Query, error) {
	points, err := k.Points(q)
	query := q.Of(k.key)
	_, mapped := k.key.Backing.(mappedFile)
	return cpu.Query{Points: points, First: query.First, Mask: query.Mask, Mapped: mapped}, err
}

// Accelerate returns a source of the same points that a card computes, if
// source is a [groth16.LogSource] and there is a card.
func (b *Backend) Accelerate(c groth16.Curve, g groth16.Group, source groth16.PointSource) groth16.PointSource {
	logs, ok := source.(groth16.LogSource)
	if !ok || !b.OnCard() {
		return source
	}
	return expanded{logs, b, c, g}
}

// expanded is still a LogSource, so that a copier that loads it does not call
// ReadPoints, which would wait for that copier.
type expanded struct {
	groth16.LogSource
	backend *Backend
	curve   groth16.Curve
	group   groth16.Group
}

func (e expanded) ReadPoints(dst []byte, first int) error {
	size := e.curve.PointSize(e.group)
	count := len(dst) / size
	if len(dst)%size != 0 || first < 0 || first > e.Len()-count {
		return fmt.Errorf("cannot read %d bytes from index %d of %d points of %d bytes", len(dst), first, e.Len(), size)
	}
	if err := e.backend.enter(); err != nil {
		return err
	}
	defer e.backend.leave()
	d := e.backend.working()
	kernels, err := d.card.Kernels(e.curve)
	if err != nil {
		return err
	}
	return d.copier.Load(context.Background(), kernels,
		card.Load{Group: e.group, Source: e.LogSource, First: first, Count: count, Host: dst})
}
