package queue

import (
	"context"
	"errors"
	"time"

	"github.com/provegraph/provegraph/service/internal/wait"
)

const everyPartition = -1

// inPlaceOfInputs calls write, which stores what has become of a partition or of
// all. If inputs have filled the servers, no job could ever end, so it then
// deletes those that the write makes needless, provided that they are larger.
func (q *Queue) inPlaceOfInputs(ctx context.Context, r *Record, partition, size int, write func() error) error {
	err := write()
	inputs, shared := q.Inputs.(*chunks)
	if !shared || r.uploaded() == 0 || !errors.Is(err, ErrFull) {
		return err
	}
	var held int64
	for i, bytes := range r.Sizes {
		if partition == everyPartition || partition == i {
			held += bytes
		}
	}
	if held <= int64(size) {
		return err
	}
	if partition == everyPartition {
		err = inputs.Remove(ctx, r.Upload, len(r.Sizes))
	} else {
		err = inputs.removePartition(ctx, r.Upload, partition)
	}
	if err != nil {
		return err
	}
	// The servers take a moment to count the room, and an upload may get to it first.
	for start := time.Now(); ; {
		if err = write(); !errors.Is(err, ErrFull) || time.Since(start) > patience {
			return err
		}
		if !wait.Sleep(ctx, 50*time.Millisecond) {
			return context.Cause(ctx)
		}
	}
}
