package front

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"connectrpc.com/connect"
	"github.com/sourcegraph/conc/iter"
	"google.golang.org/protobuf/proto"

	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/keys"
	"github.com/provegraph/provegraph/service/internal/queue"
)

func precondition(err error) error { return connect.NewError(connect.CodeFailedPrecondition, err) }

// withWorkers adds what the workers have of a key's contents, under any name.
func withWorkers(own *api.Key, workers []*api.Worker) *api.Key {
	key := proto.CloneOf(own)
	key.Workers, key.Loaded = nil, nil
	for _, w := range workers {
		has, loaded := false, false
		for _, k := range w.Keys {
			if k.Digest == key.Digest {
				has, loaded, key.Calculator = true, len(k.Loaded) > 0, key.Calculator || k.Calculator
			}
		}
		if has {
			key.Workers = append(key.Workers, w.Id)
		}
		if loaded {
			key.Loaded = append(key.Loaded, w.Id)
		}
	}
	return key
}

// key says which contents a name stands for: those of this front end's file, or
// failing that, those that the workers agree on.
func (f *Front) key(ctx context.Context, name string) (*api.Key, error) {
	workers := f.Roster.Workers()
	own, err := f.Catalog.Lookup(ctx, name)
	switch {
	case err == nil:
		return withWorkers(own.Describe(), workers), nil
	case errors.Is(err, keys.ErrBadName) || ctx.Err() != nil:
		return nil, err
	case !errors.Is(err, keys.ErrNotFound):
		return nil, precondition(err)
	case !f.Queue.Shared():
		return nil, err
	case len(workers) == 0:
		return nil, connect.NewError(connect.CodeUnavailable, fmt.Errorf("there is no worker to say what key %q is", name))
	}
	var found *api.Key
	for _, w := range workers {
		for _, k := range w.Keys {
			if k.Name != name {
				continue
			}
			if found != nil && found.Digest != k.Digest {
				return nil, precondition(fmt.Errorf("the workers have different keys named %q: give the front end the right one", name))
			}
			found = k
		}
	}
	if found == nil {
		return nil, err
	}
	return withWorkers(found, workers), nil
}

func (f *Front) ListKeys(ctx context.Context, _ *api.ListKeysRequest) (*api.ListKeysResponse, error) {
	own, _ := f.Catalog.List(ctx) // a submission says what is wrong with a key
	var all []*api.Key
	for _, key := range own {
		all = append(all, key.Describe())
	}
	workers := f.Roster.Workers()
	for _, w := range workers {
		all = append(all, w.Keys...)
	}
	order := func(x, y *api.Key) int { return cmp.Or(cmp.Compare(x.Name, y.Name), cmp.Compare(x.Digest, y.Digest)) }
	slices.SortStableFunc(all, order)
	response := new(api.ListKeysResponse)
	for _, key := range slices.CompactFunc(all, func(x, y *api.Key) bool { return order(x, y) == 0 }) {
		response.Keys = append(response.Keys, withWorkers(key, workers))
	}
	return response, ctx.Err()
}

func (f *Front) PreloadKey(ctx context.Context, request *api.KeyRequest) (*api.KeyResponse, error) {
	return f.order(ctx, request, false)
}

func (f *Front) EvictKey(ctx context.Context, request *api.KeyRequest) (*api.KeyResponse, error) {
	return f.order(ctx, request, true)
}

func (f *Front) order(ctx context.Context, request *api.KeyRequest, evict bool) (*api.KeyResponse, error) {
	key, err := f.key(ctx, request.Key)
	if err != nil {
		return nil, err
	}
	if len(key.Workers) == 0 {
		return nil, precondition(fmt.Errorf("no worker has key %q: one finds a new file within a few seconds", key.Name))
	}
	ids := slices.DeleteFunc(key.Workers, func(id string) bool { return request.Worker != "" && id != request.Worker })
	if len(ids) == 0 {
		return nil, precondition(fmt.Errorf("no such worker has key %q", key.Name))
	}
	_, err = iter.Mapper[string, struct{}]{MaxGoroutines: len(ids)}.MapErr(ids, func(id *string) (struct{}, error) {
		return struct{}{}, f.Roster.Order(ctx, *id, &queue.Order{Digest: key.Digest, Evict: evict})
	})
	if err != nil && !errors.Is(err, queue.ErrUnavailable) {
		err = precondition(err)
	}
	if err != nil {
		return nil, err
	}
	// An announcement from just before the order may have been noted after its outcome.
	key = withWorkers(key, f.Roster.Workers())
	if key.Loaded = slices.DeleteFunc(key.Loaded, func(id string) bool { return slices.Contains(ids, id) }); !evict {
		key.Loaded = append(key.Loaded, ids...)
		slices.Sort(key.Loaded)
	}
	return &api.KeyResponse{Key: key}, nil
}
