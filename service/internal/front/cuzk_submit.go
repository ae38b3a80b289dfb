package front

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/provegraph/provegraph/filecoin"
	"github.com/provegraph/provegraph/internal/cuzkv1"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/queue"
)

// cuzkPriorities maps four levels to the queue's three. Curio sends normal for sealing, high for
// a WindowPoSt and critical for a WinningPoSt, and each of those must overtake the one before.
var cuzkPriorities = map[cuzkv1.Priority]api.Priority{
	cuzkv1.Priority_LOW: api.Priority_PRIORITY_LOW, cuzkv1.Priority_NORMAL: api.Priority_PRIORITY_LOW,
	cuzkv1.Priority_HIGH: api.Priority_PRIORITY_NORMAL, cuzkv1.Priority_CRITICAL: api.Priority_PRIORITY_URGENT,
}

// usualPriorities are for a request that gives none.
var usualPriorities = map[filecoin.Kind]api.Priority{
	filecoin.PoRep: api.Priority_PRIORITY_LOW, filecoin.Snap: api.Priority_PRIORITY_LOW,
	filecoin.Window: api.Priority_PRIORITY_NORMAL, filecoin.Winning: api.Priority_PRIORITY_URGENT,
}

// submit stores a job with a task for each partition, unless the request id's newest job has the
// same content and has not failed. It returns the job's name in cuzk's API, and its id in the queue.
func (c *cuzk) submit(ctx context.Context, m *cuzkv1.SubmitProofRequest) (name, id string, err error) {
	job, content, err := c.jobOf(ctx, m)
	if err != nil {
		return "", "", err
	}
	name = cmp.Or(m.RequestId, rand.Text())
	for {
		last, free, err := c.newest(ctx, name)
		if err != nil {
			return "", "", err
		}
		if last != nil && bytes.Equal(last.Content, content) && (!last.Ended() || last.Job.State == api.State_STATE_SUCCEEDED) {
			return name, last.Job.Id, nil
		}
		job.IdempotencyKey = free
		accepted, err := c.front.submit(ctx, job, wholeInputs(job.Inputs), content)
		if connect.CodeOf(err) == connect.CodeAlreadyExists {
			continue // another request has just taken the place
		} else if err != nil {
			return "", "", err
		}
		if stored, err := c.front.Queue.Get(ctx, accepted.Job.Id); err != nil || bytes.Equal(stored.Content, content) {
			return name, accepted.Job.Id, err
		}
	}
}

// jobOf reads a request, and returns it with the digest of all that decides its proof.
func (c *cuzk) jobOf(ctx context.Context, m *cuzkv1.SubmitProofRequest) (*api.SubmitRequest, []byte, error) {
	wire, err := proto.Marshal(m)
	if err != nil {
		return nil, nil, err
	}
	request, err := filecoin.DecodeRequest(wire)
	if err != nil {
		return nil, nil, invalid(err)
	}
	partitions, err := request.Split()
	if err != nil {
		return nil, nil, invalid(err)
	}
	circuit := request.Circuit()
	key, err := c.front.key(ctx, circuit.String())
	if err != nil {
		return nil, nil, err
	}
	job, content := &api.SubmitRequest{Key: key.Name, Priority: cmp.Or(cuzkPriorities[m.Priority], usualPriorities[circuit.Kind()])}, sha256.New()
	content.Write([]byte(key.Digest))
	for _, partition := range partitions {
		job.Inputs = append(job.Inputs, &api.Input{Content: &api.Input_Data{Data: partition}})
		content.Write(partition)
	}
	return job, content.Sum(nil), nil
}

// newest returns the job that a request id was last given, or nil, and an idempotency key for one more.
//
// Each job takes the first free place in a list that only the request id determines. Results
// expire and leave gaps, so the search ends only at several free places in a row.
func (c *cuzk) newest(ctx context.Context, name string) (last *queue.Record, free string, _ error) {
	const longestGap = 8
	for place, gap := 0, 0; gap < longestGap; place++ {
		key := fmt.Sprintf("cuzk %x %d", sha256.Sum256([]byte(name)), place)
		switch r, err := c.front.Queue.Get(ctx, queue.NewID(key)); {
		case errors.Is(err, queue.ErrNotFound):
			free, gap = cmp.Or(free, key), gap+1
		case err != nil:
			return nil, "", err
		default:
			if gap = 0; last == nil || r.Job.Submitted.AsTime().After(last.Job.Submitted.AsTime()) {
				last = r
			}
		}
	}
	return last, free, nil
}

// find is newest for a request id that must have a job.
func (c *cuzk) find(ctx context.Context, name string) (*queue.Record, error) {
	job, _, err := c.newest(ctx, name)
	if job == nil {
		return nil, cmp.Or(err, queue.ErrNotFound)
	}
	return job, nil
}
