package front

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/provegraph/provegraph/internal/cuzkv1"
	"github.com/provegraph/provegraph/internal/filecoin"
	"github.com/provegraph/provegraph/internal/filecoin/sector"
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
var usualPriorities = map[sector.Kind]api.Priority{
	sector.PoRep: api.Priority_PRIORITY_LOW, sector.Snap: api.Priority_PRIORITY_LOW,
	sector.Window: api.Priority_PRIORITY_NORMAL, sector.Winning: api.Priority_PRIORITY_URGENT,
}

// submit stores a job with a task for each partition, unless the request id has one with the same
// content that has not failed. It returns the job's name in cuzk's API, and its id in the queue.
func (c *cuzk) submit(ctx context.Context, m *cuzkv1.SubmitProofRequest) (name, id string, err error) {
	defer uploadOf(ctx).end()
	job, content, err := c.jobOf(ctx, m)
	if err != nil {
		return "", "", err
	}
	if job.Priority == api.Priority_PRIORITY_URGENT {
		c.front.holdDrain(ctx)
	}
	name = cmp.Or(m.RequestId, rand.Text())
	if id, err = c.place(ctx, name, job, content); err != nil {
		return "", "", err
	}
	// Only one job can go by the request id. The others go by their ids in the queue.
	if named, err := c.find(ctx, name); err != nil || named.Job.Id != id {
		name = id
	}
	return name, id, nil
}

func (c *cuzk) place(ctx context.Context, name string, job *api.SubmitRequest, content []byte) (id string, _ error) {
	for {
		jobs, free, err := c.jobsOf(ctx, name)
		if err != nil {
			return "", err
		}
		for _, r := range jobs {
			if bytes.Equal(r.Content, content) && (!r.Ended() || r.Job.State == api.State_STATE_SUCCEEDED) {
				return r.Job.Id, nil
			}
		}
		job.IdempotencyKey = free
		accepted, err := c.front.submit(ctx, job, wholeInputs(job.Inputs), content)
		if connect.CodeOf(err) != connect.CodeAlreadyExists && !errors.Is(err, errTryAgain) { // or another request has just taken the place
			return accepted.GetJob().GetId(), err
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
	job, content := &api.SubmitRequest{Key: key.Name, Priority: cmp.Or(cuzkPriorities[m.Priority], usualPriorities[circuit.Kind])}, sha256.New()
	content.Write([]byte(key.Digest))
	for _, partition := range partitions {
		job.Inputs = append(job.Inputs, &api.Input{Content: &api.Input_Data{Data: partition}})
		content.Write(partition)
	}
	return job, content.Sum(nil), nil
}

// keyAt returns the idempotency key of a place in a request id's list of jobs.
func keyAt(name string, place int) string {
	return fmt.Sprintf("cuzk %x %d", sha256.Sum256([]byte(name)), place)
}

// jobsOf returns the caller's jobs with a request id, and an idempotency key for one more.
//
// Each job takes the first free place in the list. Results expire and leave gaps, so the
// search ends only at several free places in a row.
func (c *cuzk) jobsOf(ctx context.Context, name string) (jobs []*queue.Record, free string, _ error) {
	const longestGap = 8
	for place, gap := 0, 0; gap < longestGap; place++ {
		key := keyAt(name, place)
		switch r, err := c.front.Queue.Get(ctx, idOf(ctx, key, 0)); {
		case errors.Is(err, queue.ErrNotFound):
			free, gap = cmp.Or(free, key), gap+1
		case err != nil:
			return nil, "", err
		default:
			jobs, gap = append(jobs, r), 0
		}
	}
	return jobs, free, nil
}

// find returns the job that was given a name. A request id names the job in its first place. Jobs
// without a digest of their inputs were all given their request id, which then means the newest.
func (c *cuzk) find(ctx context.Context, name string) (*queue.Record, error) {
	if queue.ValidID(name) {
		if r, err := c.front.job(ctx, name); err == nil && r.Content != nil || err != nil && !errors.Is(err, queue.ErrNotFound) {
			return r, err
		}
	}
	jobs, _, err := c.jobsOf(ctx, name)
	jobs = slices.DeleteFunc(jobs, func(r *queue.Record) bool {
		return r.InputsDigest != nil && r.Job.Id != idOf(ctx, keyAt(name, 0), 0)
	})
	if len(jobs) == 0 {
		return nil, cmp.Or(err, queue.ErrNotFound)
	}
	return slices.MaxFunc(jobs, func(x, y *queue.Record) int { return x.Job.Submitted.AsTime().Compare(y.Job.Submitted.AsTime()) }), nil
}
