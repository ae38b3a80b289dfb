package device

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device/internal/card"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/logsource"
)

// hostPoints is a copy in host memory of a point set whose source is not in memory.
type hostPoints struct {
	mu     sync.Mutex
	data   []byte // nil until read
	closed bool
}

// Points returns a set's points in host memory. Do not change them. If the source
// is not a [curve.Points], the first call reads or computes them, and takes their
// size out of the host pool until the Resident is closed.
func (r *Resident) Points(set string) (curve.Points, error) {
	i, err := lookUp("point set", r.spec.Points, set)
	if err != nil {
		return curve.Points{}, err
	}
	return r.points(i)
}

func (r *Resident) points(i int) (curve.Points, error) {
	h, b, set := &r.hostPoints[i], r.backend, r.spec.Points[i]
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return curve.Points{}, ErrClosed
	}
	if points, ok := set.Source.(curve.Points); ok {
		return points, nil
	}
	if h.data == nil {
		size := r.spec.pointBytes(set)
		if err := checkRoom(b.host, size); err != nil {
			return curve.Points{}, fmt.Errorf("holding the %s points: %w", set.Name, err)
		}
		data := make([]byte, size)
		if err := b.Accelerate(r.spec.Curve, set.Group, set.Source).ReadPoints(data, 0); err != nil {
			return curve.Points{}, err
		}
		if err := b.host.Grow(-size); err != nil {
			return curve.Points{}, err
		}
		h.data = data
	}
	return curve.Points{Curve: r.spec.Curve, Group: set.Group, Data: h.data}, nil
}

func (r *Resident) dropPoints() (err error) {
	for i := range r.hostPoints {
		h := &r.hostPoints[i]
		h.mu.Lock()
		err = errors.Join(err, r.backend.host.Grow(int64(len(h.data))))
		h.data, h.closed = nil, true
		h.mu.Unlock()
	}
	return err
}

// Accelerate returns a source of the same points that a card computes, if there is a card, and source
// is a [curve.CompressedPoints] or is of a development key, which knows their logarithms.
func (b *Backend) Accelerate(c curve.Curve, g curve.Group, source curve.PointSource) curve.PointSource {
	if !b.OnCard() {
		return source
	}
	switch s := source.(type) {
	case logsource.Source:
		return expandedLogs{expanded{s, b, c, g}}
	case card.CompressedSource:
		return expanded{s, b, c, g}
	}
	return source
}

type expanded struct {
	source  curve.PointSource
	backend *Backend
	curve   curve.Curve
	group   curve.Group
}

// expandedLogs is still a [logsource.Source], for whoever prepares its key.
type expandedLogs struct{ expanded }

func (e expandedLogs) ReadLogs(dst []curve.Scalar, first int) {
	e.source.(logsource.Source).ReadLogs(dst, first)
}

func (e expanded) Len() int { return e.source.Len() }

// Unaccelerated is for a copier that loads the source, since ReadPoints would wait for that copier.
func (e expanded) Unaccelerated() curve.PointSource { return e.source }

func (e expanded) ReadPoints(dst []byte, first int) error {
	if err := arith.CheckRead(len(dst), e.curve.PointSize(e.group), first, e.Len()); err != nil {
		return err
	}
	if err := e.backend.enter(); err != nil {
		return err
	}
	defer e.backend.leave()
	return e.backend.working().engine.readPoints(context.Background(), e.curve, e.group, e.source, dst, first, nil)
}
