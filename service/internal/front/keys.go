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

	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/keys"
	"github.com/provegraph/provegraph/service/internal/queue"
)

func precondition(err error) error { return connect.NewError(connect.CodeFailedPrecondition, err) }

// holders says, for a digest, what each worker has of it under any name.
type holders map[string][]holding

type holding struct {
	worker string
	*api.Key
}

// holdersOf leaves out all digests but one, unless that is empty.
func holdersOf(workers []*api.Worker, only string) holders {
	h := holders{}
	for _, w := range workers {
		for _, k := range w.Keys {
			if only == "" || k.Digest == only {
				h[k.Digest] = append(h[k.Digest], holding{w.Id, k})
			}
		}
	}
	return h
}

// describe adds what the workers have of a key's contents.
func (h holders) describe(own *api.Key) *api.Key {
	key := proto.CloneOf(own)
	key.Workers, key.Loaded = nil, nil
	for _, k := range h[key.Digest] {
		key.Workers, key.Calculator = append(key.Workers, k.worker), key.Calculator || k.Calculator && k.Name == key.Name
		if len(k.Loaded) > 0 {
			key.Loaded = append(key.Loaded, k.worker)
		}
	}
	key.Workers, key.Loaded = slices.Compact(key.Workers), slices.Compact(key.Loaded)
	return key
}

func withWorkers(own *api.Key, workers []*api.Worker) *api.Key {
	return holdersOf(workers, own.Digest).describe(own)
}

// calculatorOf returns the digest of the calculator that a key's name stands for. That is the front end's
// own, unless no worker has it and those with the name run a program in its place. Without one of its own,
// it is the one that the workers with the name agree on.
func (f *Front) calculatorOf(ctx context.Context, key *api.Key) (string, error) {
	var named, all []string
	for _, k := range holdersOf(f.Roster.Workers(), key.Digest)[key.Digest] {
		if k.Calculator {
			all = append(all, k.CalculatorDigest)
			if k.Name == key.Name {
				named = append(named, k.CalculatorDigest)
			}
		}
	}
	if own, err := f.Catalog.Lookup(ctx, key.Name); err == nil && own.Calculator.Exists() {
		replaced := len(named) > 0 && !keys.IsNative(own.CalculatorDigest) && !slices.ContainsFunc(named, func(d string) bool { return d != "" && !keys.IsNative(d) })
		if !replaced || slices.Contains(all, own.CalculatorDigest) {
			return own.CalculatorDigest, nil
		}
	}
	slices.Sort(named)
	if len(slices.Compact(named)) != 1 {
		return "", precondition(fmt.Errorf("the workers do not agree on a calculator for key %q: give the front end the right one", key.Name))
	}
	return named[0], nil
}

// key says which contents a name stands for: those of this front end's file, or
// failing that, those that the workers agree on.
func (f *Front) key(ctx context.Context, name string) (*api.Key, error) {
	workers := f.Roster.Workers()
	own, err := f.Catalog.Lookup(ctx, name)
	switch {
	case err == nil:
		return withWorkers(own.Describe(), workers), nil
	case errors.Is(err, keys.ErrBadName) || inputfile.IsShortage(err) || ctx.Err() != nil:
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
	own, _ := f.Catalog.ListReady(f.waiting) // a submission says what is wrong with a key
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
	response, held := new(api.ListKeysResponse), holdersOf(workers, "")
	for _, key := range slices.CompactFunc(all, func(x, y *api.Key) bool { return order(x, y) == 0 }) {
		response.Keys = append(response.Keys, held.describe(key))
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
	return &api.KeyResponse{Key: withWorkers(key, f.Roster.Workers())}, nil
}
