package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// The servers tell the size of their store only to their administrators, but they refuse a stream that
// would reserve more than there is. One front end at a time tries that, with a second stream as its lock.
const lockStream, trialStream = "PROVEGRAPH_SIZING", "PROVEGRAPH_SIZING_TRIAL"

// A cluster judges a new stream by what its servers last reported to be free. They report within
// a second of a change in their reservations, such as the lock's, and otherwise only every ten.
const reportDelay = 1500 * time.Millisecond

// plan reads the account's limits. If those leave no way to learn the store's size once the streams exist, it does
// that for a new queue now, and returns the size for the streams to record. It also returns how many bytes they should reserve, if they must.
func (s *space) plan(ctx context.Context, recorded int64, isNew bool) (size, bytes int64, _ error) {
	account, err := retry(ctx, s.queue.js.AccountInfo)
	if err != nil {
		return 0, 0, err
	}
	tier, tiered := account.Tiers[fmt.Sprint("R", s.replicas)]
	if !tiered {
		tier = account.Tier
		tier.Limits.MaxStore /= int64(s.replicas) // a tier's counts only one
	}
	s.limits, s.recorded = tier.Limits, recorded
	if isNew && (s.limits.MaxStreams > 0 || s.limits.MaxBytesRequired) {
		if s.recorded, err = s.probe(ctx, func() error { return nil }); err != nil {
			s.queue.link.log.Warn("cannot learn the size of the queue's store", "error", err)
		}
	}
	if !s.limits.MaxBytesRequired {
		return s.recorded, 0, nil
	}
	return s.recorded, cmp.Or(s.recorded, s.limits.MaxStore), nil
}

// perStream returns what the account lets one stream reserve of so many bytes. s may be nil.
func (s *space) perStream(bytes int64) int64 {
	if s != nil && s.limits.StoreMaxStreamBytes > 0 {
		return min(bytes, s.limits.StoreMaxStreamBytes)
	}
	return bytes
}

// learn finds the store's size to within an eighth. It errs on the small side, and sets
// the time at which a size that seems too small is worth learning again.
func (s *space) learn(ctx context.Context) error {
	s.relearn = time.Now().Add(time.Minute)
	var before int64
	size, err := s.probe(ctx, func() error {
		err := s.count(ctx)
		before = s.stored
		return err
	})
	if err := s.count(ctx); err != nil {
		return err
	}
	if size > 0 && s.isCluster() {
		// The report was made at some time between the two counts.
		size += min(before, s.stored)
		if max(before, s.stored)-min(before, s.stored) > size/16 {
			s.relearn = time.Now()
		}
	}
	// If the account allows no further stream, or none as large as the store, others may know better.
	if size == 0 || s.limits.StoreMaxStreamBytes > 0 {
		stated := slices.DeleteFunc([]int64{s.limits.MaxStore, s.queue.link.storeSize.Load()}, func(size int64) bool { return size <= 0 })
		if s.queue.link.storeSize.Load() > 0 || size == 0 && s.recorded == 0 && len(stated) > 0 {
			size = slices.Min(stated)
		}
	}
	s.capacity = cmp.Or(size, s.capacity, s.recorded)
	if s.capacity == 0 {
		s.queue.link.log.Warn("cannot learn the size of the queue's store", "error", err)
	}
	return nil
}

// probe is [space.largestStream] under the lock. It calls before just before it gets that.
func (s *space) probe(ctx context.Context, before func() error) (int64, error) {
	ctx = context.WithoutCancel(ctx) // no stream must be left behind
	if err := s.lock(ctx, before); err != nil {
		return 0, err
	}
	defer func() { _ = s.queue.deleteStream(ctx, lockStream) }()
	return s.largestStream(ctx)
}

func (s *space) isCluster() bool { return s.queue.link.conn.ConnectedClusterName() != "" }

func (s *space) lock(ctx context.Context, before func() error) error {
	const abandonedAfter, patience = 15 * time.Second, time.Minute
	// The description is unique, so that only a repeat of this request finds the stream to be its own.
	config := jetstream.StreamConfig{Name: lockStream, Description: NewUpload(), MaxBytes: 1, Replicas: s.replicas}
	for start := time.Now(); ; time.Sleep(rand.N(200 * time.Millisecond)) {
		if err := before(); err != nil {
			return err
		}
		if err := s.createStream(ctx, config); errorCode(err) != jetstream.JSErrCodeStreamNameInUse || time.Since(start) > patience {
			return err
		}
		held, err := s.queue.findStream(ctx, lockStream)
		if err == nil && time.Since(held.CachedInfo().Created) > abandonedAfter {
			_ = s.queue.deleteStream(ctx, lockStream)
		}
	}
}

// largestStream returns about the most that a stream can reserve, or 0 if that is under a MiB. It tries
// smaller and smaller ones, because a cluster would go on counting one that it had accepted.
func (s *space) largestStream(ctx context.Context) (int64, error) {
	const least, most = 1 << 20, 1 << 44
	_ = s.queue.deleteStream(ctx, trialStream) // in case a front end has died with one
	defer func() { _ = s.queue.deleteStream(ctx, trialStream) }()
	if s.isCluster() {
		time.Sleep(reportDelay)
	}
	for size := s.perStream(most); size > least; size -= size / 8 {
		err := s.createStream(ctx, jetstream.StreamConfig{Name: trialStream, MaxBytes: size, Replicas: s.replicas})
		switch errorCode(err) {
		case codeAccountFull, codeServerFull, codeStorageExceeded, codeNoPeers:
		default:
			if err != nil {
				return 0, err
			}
			return size, nil
		}
	}
	return 0, nil
}

// createStream tries again only after a timeout, since a refusal is an answer.
func (s *space) createStream(ctx context.Context, config jetstream.StreamConfig) (err error) {
	const tries = 4
	for range tries {
		try, cancel := context.WithTimeout(ctx, tryTime)
		_, err = s.queue.js.CreateStream(try, config)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			break
		}
	}
	return err
}
