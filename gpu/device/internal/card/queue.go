package card

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/internal/hostmem"
	"github.com/provegraph/provegraph/internal/libcuda"
	"github.com/provegraph/provegraph/internal/schema"
)

// queue is some streams with pinned memory and events of their own, on which
// work is timed by the card and reported as spans. It serves one goroutine at
// a time.
type queue struct {
	card    *Card
	streams []*libcuda.Stream
	fences  []*libcuda.Event
	pinned  []byte
	Closers

	// The spans that are queued. clock[0] was recorded at `start`, on an idle
	// stream, and ties the card's times to the host's.
	start time.Time
	clock []*libcuda.Event
	ticks int
	spans []timedSpan
}

type timedSpan struct {
	parent     context.Context
	name       string
	attributes []attribute.KeyValue
	from, to   *libcuda.Event
}

// open makes one stream for each entry of eager.
func (q *queue) open(c *Card, eager []bool, fences int, pinned int64) (err error) {
	q.card = c
	defer func() {
		if err != nil {
			err = errors.Join(err, q.Close())
		}
	}()
	for _, priority := range eager {
		s, err := c.Context.NewStream(priority)
		if err != nil {
			return err
		}
		q.streams, q.Closers = append(q.streams, s), append(q.Closers, s.Close)
	}
	for range fences {
		e, err := c.Context.NewEvent(false)
		if err != nil {
			return err
		}
		q.fences, q.Closers = append(q.fences, e), append(q.Closers, e.Close)
	}
	if q.pinned, err = hostmem.Map(pinned); err != nil {
		return err
	}
	q.Closers = append(q.Closers, func() error { return hostmem.Unmap(q.pinned) })
	hostmem.Touch(q.pinned)
	if err := c.Context.Register(q.pinned); err != nil {
		return err
	}
	q.Closers = append(q.Closers, func() error { return c.Context.Unregister(q.pinned) })
	return nil
}

// tick records a timed event, or returns nil: a trace is not worth a failure.
func (q *queue) tick(s *libcuda.Stream) *libcuda.Event {
	const ample = 128 // for most proofs, so that only the first creates any
	for len(q.clock) < max(q.ticks+1, ample) {
		e, err := q.card.Context.NewEvent(true)
		if err != nil {
			return nil
		}
		q.clock, q.Closers = append(q.clock, e), append(q.Closers, e.Close)
	}
	e := q.clock[q.ticks]
	q.ticks++
	s.Record(e)
	return e
}

// timed runs enqueue, and notes what it queues on s as a child of ctx's span.
func (q *queue) timed(ctx context.Context, s *libcuda.Stream, name string, enqueue func(), attributes ...attribute.KeyValue) {
	if !trace.SpanFromContext(ctx).IsRecording() {
		enqueue()
		return
	}
	if q.ticks == 0 {
		q.start = time.Now()
	}
	from := q.tick(s)
	enqueue()
	if to := q.tick(s); from != nil && to != nil {
		q.spans = append(q.spans, timedSpan{ctx, name, attributes, from, to})
	}
}

func (q *queue) kernel(ctx context.Context, s *libcuda.Stream, name string, enqueue func()) {
	q.timed(ctx, s, name, enqueue, schema.Kind.String(schema.KindKernel))
}

// Transfer describes a copy for the trace.
type Transfer struct {
	Content   string // a value of schema.Content
	MutexHeld bool
}

func (q *queue) copying(ctx context.Context, s *libcuda.Stream, t Transfer, direction string, bytes int, pinned bool, enqueue func()) {
	name := "upload "
	if direction == schema.ToHost {
		name = "download "
	}
	q.timed(ctx, s, name+t.Content, enqueue, schema.Kind.String(schema.KindCopy), schema.Bytes.Int(bytes),
		schema.Direction.String(direction), schema.Content.String(t.Content),
		schema.Pinned.Bool(pinned), schema.MutexHeld.Bool(t.MutexHeld))
}

// sync waits for every stream, whatever fails, and emits the queued spans.
func (q *queue) sync() error {
	var first error
	for _, s := range q.streams {
		if err := s.Sync(); first == nil {
			first = err
		}
	}
	if first == nil {
		q.emit()
	}
	clear(q.spans)
	q.spans, q.ticks = q.spans[:0], 0
	return first
}

func (q *queue) emit() {
	for _, s := range q.spans {
		from, err1 := s.from.Since(q.clock[0])
		to, err2 := s.to.Since(q.clock[0])
		if err1 != nil || err2 != nil {
			continue
		}
		tracer := trace.SpanFromContext(s.parent).TracerProvider().Tracer(schema.Scope)
		_, span := tracer.Start(s.parent, s.name, trace.WithTimestamp(q.start.Add(from)),
			trace.WithAttributes(append(s.attributes, schema.Device.String(q.card.Name()))...))
		span.End(trace.WithTimestamp(q.start.Add(to)))
	}
}
