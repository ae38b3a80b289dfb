package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/sourcegraph/conc/stream"
	"golang.org/x/sync/errgroup"
)

const (
	chunkSize = 512 << 10 // under the default max_payload
	window    = 8         // chunks of one input that travel at once
)

// chunks keeps inputs in a stream, with a subject for each chunk. Unlike the
// object store, that lets a write be repeated, shows a sweep the uploads that
// were cut off, and leaves no marker of a deleted input.
type chunks struct {
	queue  *Queue
	stream jetstream.Stream
}

func chunkSubject(upload string, partition, chunk int) string {
	return fmt.Sprintf("%s%s.%d.%d", inputSubject, upload, partition, chunk)
}

func (c *chunks) Put(ctx context.Context, upload string, partition int, expected int64, r io.WriterTo) (int64, error) {
	if err := c.queue.space.reserve(ctx, forInputs, expected); err != nil {
		return 0, err
	}
	c.queue.space.settle(expected, 0)
	w := &chunkWriter{chunks: c, upload: upload, partition: partition}
	w.sends, w.ctx = errgroup.WithContext(ctx)
	w.sends.SetLimit(window)
	size, err := r.WriteTo(w)
	if err == nil && len(w.pending) > 0 {
		err = w.send()
	}
	if sendErr := w.sends.Wait(); sendErr != nil {
		return 0, sendErr
	}
	return size, err
}

type chunkWriter struct {
	*chunks
	upload           string
	partition, chunk int
	ctx              context.Context
	sends            *errgroup.Group
	pending          []byte
}

func (w *chunkWriter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		n := min(len(rest), chunkSize-len(w.pending))
		w.pending, rest = append(w.pending, rest[:n]...), rest[n:]
		if len(w.pending) == chunkSize {
			if err := w.send(); err != nil {
				return 0, err
			}
		}
	}
	return len(p), nil
}

func (w *chunkWriter) send() error {
	subject, data := chunkSubject(w.upload, w.partition, w.chunk), w.pending
	store := func() error {
		size := int64(len(data)) + perPartition
		if err := w.queue.space.reserve(w.ctx, forInputs, size); err != nil {
			return err
		}
		defer w.queue.space.settle(size, size)
		_, err := w.queue.create(w.ctx, subject, data)
		return err
	}
	w.pending = nil
	w.chunk++
	if w.chunk == 1 {
		return store() // List looks for the first, so no other is stored without it
	}
	w.sends.Go(store)
	return w.ctx.Err()
}

// Open fetches a window of chunks ahead of the reader, until that is closed.
func (c *chunks) Open(ctx context.Context, upload string, partition int, size int64) (io.ReadCloser, error) {
	r, w := io.Pipe()
	ctx, stop := context.WithCancelCause(ctx)
	go func() {
		defer stop(nil)
		fetches := stream.New().WithMaxGoroutines(window)
		for chunk := 0; int64(chunk)*chunkSize < size && ctx.Err() == nil; chunk++ {
			fetches.Go(func() stream.Callback { // the callbacks run in order
				msg, err := c.fetch(ctx, chunkSubject(upload, partition, chunk))
				return func() {
					if err = cmp.Or(context.Cause(ctx), err); err == nil {
						_, err = w.Write(msg.Data)
					}
					if err != nil {
						stop(err)
					}
				}
			})
		}
		fetches.Wait()
		w.CloseWithError(context.Cause(ctx))
	}()
	return r, nil
}

func (c *chunks) fetch(ctx context.Context, subject string) (*jetstream.RawStreamMsg, error) {
	return retry(ctx, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		msg, err := c.stream.GetLastMsgForSubject(ctx, subject)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			// Any replica may answer, and this one may be behind.
			return nil, errors.New("a part of the input is missing")
		}
		return msg, err
	})
}

func (c *chunks) Remove(ctx context.Context, upload string, partitions int) error {
	if partitions == 0 {
		return nil
	}
	return purge(ctx, c.stream, inputSubject+upload+".>")
}

func (c *chunks) removePartition(ctx context.Context, upload string, partition int) error {
	return purge(ctx, c.stream, fmt.Sprintf("%s%s.%d.>", inputSubject, upload, partition))
}

func (c *chunks) List(ctx context.Context) (map[string]int, error) {
	firsts, err := subjects(ctx, c.stream, inputSubject+"*.*.0")
	uploads := map[string]int{}
	for subject := range firsts {
		countInput(uploads, strings.TrimPrefix(subject, inputSubject))
	}
	return uploads, err
}
