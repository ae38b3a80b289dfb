package front

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"slices"

	"connectrpc.com/connect"
	"github.com/minio/highwayhash"

	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/queue"
)

// idOf returns the id of the caller's job that is an idempotency key's try of that number.
func idOf(ctx context.Context, idempotencyKey string, try int) string {
	if guest := guestOf(ctx); guest != "" || try > 0 {
		return queue.NewID(fmt.Sprintf("\xff%s %d %s", guest, try, idempotencyKey)) // a caller's own key is UTF-8, so it never starts so
	}
	return queue.NewID(idempotencyKey)
}

// jobUnder returns the job that an idempotency key stands for, or else nil and the id for a new one.
func (f *Front) jobUnder(ctx context.Context, idempotencyKey string) (id string, _ *queue.Record, _ error) {
	if idempotencyKey == "" {
		return queue.NewID(""), nil, nil
	}
	for try := 0; ; try++ {
		id = idOf(ctx, idempotencyKey, try)
		switch r, err := f.Queue.Get(ctx, id); {
		case errors.Is(err, queue.ErrNotFound):
			return id, nil, nil
		case err != nil || holdsItsKey(r):
			return id, r, err
		}
	}
}

// holdsItsKey reports whether a retry may join a job. It may not if the job was given up
// before it had an outcome, or if it has no digest to compare the retry's inputs with.
func holdsItsKey(r *queue.Record) bool {
	return r.InputsDigest != nil && r.Job.State != api.State_STATE_CANCELLED &&
		r.Job.Reason != api.Reason_REASON_DEADLINE && r.Job.Reason != api.Reason_REASON_DAMAGED
}

// inputsHash is HighwayHash, which unlike SHA-256 keeps up with an upload. Its key comes from the idempotency
// key, which is not stored, so whoever reads a result cannot test guesses at the inputs without knowing that.
func inputsHash(idempotencyKey string) hash.Hash {
	key := sha256.Sum256([]byte("\xffinputs " + idempotencyKey))
	h, _ := highwayhash.New(key[:]) // the key has the right size
	return h
}

// join answers a request with the job that has its idempotency key, if the two ask for the same proof.
func (f *Front) join(ctx context.Context, request, first *queue.Record) (*api.JobResponse, error) {
	var difference string
	switch {
	case !holdsItsKey(first):
		return nil, errTryAgain
	case request.Job.Key != first.Job.Key:
		difference = "for another key"
	case request.Job.KeyDigest != first.Job.KeyDigest:
		difference = "for a key that has been replaced since"
	case !slices.Equal(request.Sizes, first.Sizes) || !bytes.Equal(request.InputsDigest, first.InputsDigest) || !bytes.Equal(request.Content, first.Content):
		difference = "with other inputs"
	case request.Job.CalculatorDigest != first.Job.CalculatorDigest:
		difference = "for a calculator that has been replaced since"
	case request.HashToField != first.HashToField:
		difference = "with another hash_to_field"
	default:
		response, err := f.answer(ctx, first, nil)
		response.Joined = true
		return response, err
	}
	return nil, connect.NewError(connect.CodeAlreadyExists, errors.New("the idempotency key belongs to a job "+difference))
}

var errTryAgain = connect.NewError(connect.CodeUnavailable, errors.New("the idempotency key's job was given up during this upload: send it again"))
