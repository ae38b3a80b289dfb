package tasks

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// hasher gives each operation a hash of what it reads, so that one which runs too early spoils all after it.
type hasher struct {
	g       *Graph
	order   []uint32
	values  []uint64
	owed    map[uint32]uint64
	settles int
	before  func(h *hasher, op uint32) error
}

func (h *hasher) Do(first, end int) (int, error) {
	for _, op := range h.order[first:end] {
		if h.before != nil {
			if err := h.before(h, op); err != nil {
				return 0, err
			}
		}
		value := uint64(op) + 1
		for _, read := range h.g.reads(op) {
			value = (value ^ h.values[read]) * 0x9e3779b97f4a7c15
		}
		if h.g.isLazy(op) {
			h.owed[op] = value
		} else {
			h.values[op] += value
		}
	}
	return len(h.owed), nil
}

func (h *hasher) Settle() {
	h.settles += min(len(h.owed), 1)
	for op, value := range h.owed {
		h.values[op] += value
	}
	clear(h.owed)
}

func hashers(g *Graph, p *Plan, n int, before func(*hasher, uint32) error) (workers []*hasher) {
	values := make([]uint64, len(g.Costs))
	for range n {
		workers = append(workers, &hasher{g: g, order: p.Order, values: values, owed: map[uint32]uint64{}, before: before})
	}
	return workers
}

func oneByOne(g *Graph) []uint64 {
	h := hashers(g, &Plan{Order: g.sorted()}, 1, nil)[0]
	for i := range h.order {
		_, _ = h.Do(i, i+1)
		h.Settle()
	}
	return h.values
}

// paths is like a block of Merkle updates: chains with checks beside them, whose ends are added up in turn.
func paths(count, length int, lazy bool) *Graph {
	g := new(Graph)
	total := g.Add(50)
	for range count {
		last := g.Add(50)
		for range length {
			last = g.Add(50, last)
			g.Lazy = append(append(g.Lazy, make([]bool, int(last)-len(g.Lazy))...), lazy)
			g.Add(20, last)
		}
		total = g.Add(50, total, last)
	}
	return g
}

func useCores(t *testing.T, n int) {
	before := runtime.GOMAXPROCS(n)
	t.Cleanup(func() { runtime.GOMAXPROCS(before) })
}

func TestEachOperationRunsOnceAfterWhatItReads(t *testing.T) {
	useCores(t, 6)
	defer func() { Grain = 0 }()
	for seed := range uint64(60) {
		random, g := rand.New(rand.NewPCG(seed, 0)), new(Graph)
		n := random.IntN(3000) * min(int(seed), 1)
		// For odd seeds an operation may read one with a higher number.
		ranks := make([]int, n)
		for i := range ranks {
			ranks[i] = i
		}
		if seed%2 == 1 {
			ranks = random.Perm(n)
		}
		opOf := make([]uint32, n)
		for op, rank := range ranks {
			opOf[rank] = uint32(op)
		}
		for _, rank := range ranks {
			var reads []uint32
			for range min(random.IntN(4), rank) {
				reads = append(reads, opOf[rank-1-random.IntN(min(rank, 1<<random.IntN(12)))])
			}
			g.Add(uint32(random.IntN(1<<random.IntN(14))), reads...)
			g.Lazy = append(g.Lazy, random.IntN(5) == 0)
		}
		Grain = []int64{0, 1, 500}[seed%3]
		p := Cut(g)
		workers := hashers(g, p, 1+int(seed%5), nil)
		require.NoError(t, new(Team[*hasher]).Run(t.Context(), p, workers))
		require.Equal(t, oneByOne(g), workers[0].values, "seed %d", seed)
		require.Zero(t, busy.Load())
	}
}

func TestIndependentPiecesAreNotChained(t *testing.T) {
	for _, shape := range [][2]int{{200, 5000}, {1500, 777}} {
		t.Run(fmt.Sprint(shape), func(t *testing.T) {
			g := paths(shape[0], shape[1], false)
			p, work := Cut(g), int64(70*shape[0]*shape[1])
			require.Less(t, p.Tasks[0].Path, work/24)
			require.Less(t, int64(len(p.Tasks)), work/leastMean)
		})
	}
}

func TestChainsOfDivisionsShareTheirInversions(t *testing.T) {
	g := paths(100, 2000, true)
	p := Cut(g)
	workers := hashers(g, p, 1, nil)
	require.NoError(t, new(Team[*hasher]).Run(t.Context(), p, workers))
	require.Equal(t, oneByOne(g), workers[0].values)
	require.Less(t, workers[0].settles, 100*2000/20)
}

func TestIdleCoresHelpAndBusyOnesDoNot(t *testing.T) {
	useCores(t, 3)
	g := new(Graph)
	for range 3 {
		g.Add(10 * mostGrain)
	}
	p := Cut(g)

	var arrived atomic.Int32
	require.NoError(t, new(Team[*hasher]).Run(t.Context(), p, hashers(g, p, 3, func(*hasher, uint32) error {
		for arrived.Add(1); arrived.Load() < 3; { // ends only if all three run at once
			runtime.Gosched()
		}
		return nil
	})))

	busy.Add(2)
	defer busy.Add(-2)
	var seen []*hasher
	workers := hashers(g, p, 3, func(h *hasher, _ uint32) error {
		seen = append(seen, h)
		runtime.Gosched()
		return nil
	})
	require.NoError(t, new(Team[*hasher]).Run(t.Context(), p, workers))
	require.Equal(t, slices.Repeat(workers[:1], 3), seen)
}

func TestARunStops(t *testing.T) {
	useCores(t, 4)
	g, cause := paths(50, 2000, false), errors.New("the cause")
	p := Cut(g)
	for name, stop := range map[string]func(context.CancelCauseFunc) error{
		"at an error":    func(context.CancelCauseFunc) error { return cause },
		"when cancelled": func(cancel context.CancelCauseFunc) error { cancel(cause); return nil },
		"at a panic":     func(context.CancelCauseFunc) error { panic(cause) },
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancelCause(t.Context())
			defer cancel(nil)
			workers := hashers(g, p, 4, func(_ *hasher, op uint32) error {
				if op == 4004 { // the start of the second path
					return stop(cancel)
				}
				return nil
			})
			run := func() { require.ErrorIs(t, new(Team[*hasher]).Run(ctx, p, workers), cause) }
			if name == "at a panic" {
				require.Panics(t, run)
			} else {
				run()
			}
			require.Zero(t, workers[0].values[len(g.Costs)-1])
			require.Zero(t, busy.Load())
		})
	}
}

func TestSpreadCoversItsRangeOnce(t *testing.T) {
	useCores(t, 4)
	g := new(Graph)
	g.Add(10 * mostGrain)
	g.Add(10 * mostGrain)
	p, team, counts := Cut(g), new(Team[*hasher]), [2][10007]int{}
	require.NoError(t, team.Run(t.Context(), p, hashers(g, p, 4, func(h *hasher, op uint32) error {
		team.Spread(h, len(counts[op]), 10*mostGrain, func(_ *hasher, lo, hi int) {
			for i := lo; i < hi; i++ {
				counts[op][i]++
			}
		})
		return nil
	})))
	require.Equal(t, slices.Repeat([]int{1}, 2*10007), slices.Concat(counts[0][:], counts[1][:]))
}
