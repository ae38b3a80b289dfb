//go:build linux

package device_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sourcegraph/conc/pool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/cuda/cudatest"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/internal/workload"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

// TestSoak runs jobs of every kind through one prover: on both curves, against eight keys that evict
// each other, with priorities, cancellations and bad witnesses. A real card gets keys of up to 2^18 rows.
func TestSoak(t *testing.T) {
	fixture.Slow(t)
	const rounds, atOnce = 5, 8
	eachDevice(t, "every job ends as it should, and no memory is lost", func(t *testing.T, options device.Options) {
		logSizes, room, jobs := []int{5, 4, 3, 2}, int64(48*kib), 80
		if options.Device != "cpu" && cudatest.OnCard() {
			logSizes, room, jobs, options.VRAM = []int{18, 16, 14, 12}, 0, 400, 1281*mib
		}
		r := newRig(t, options, room)
		s := &soak{prover: r.prover(pipelines.Config{}), jobsForEachKey: jobs / 8}
		for _, logSize := range logSizes {
			for _, c := range curve.All() {
				key, witness, err := workload.Trial(c, logSize)
				require.NoError(t, err)
				s.keys = append(s.keys, soakKey{must(s.prover.Load(t.Context(), key, gpu.LoadOptions{})), witness})
			}
		}

		var heaps []uint64
		for round := range rounds {
			running := pool.New().WithErrors().WithMaxGoroutines(atOnce)
			for i := range jobs {
				running.Go(func() error { return s.job(t.Context(), round*jobs+i) })
			}
			require.NoError(t, running.Wait())
			r.checkIdle()
			var memory runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&memory)
			heaps = append(heaps, memory.HeapAlloc)
		}
		loads := 0
		for _, key := range s.keys {
			loads += key.Resident().Loads()
		}
		t.Logf("%d proofs, %d cancellations, %d refusals, %d loads of a key; live heap %v", s.verified.Load(), s.cancelled.Load(), s.refused.Load(), loads, heaps)
		assert.Positive(t, s.verified.Load())
		assert.Positive(t, s.cancelled.Load())
		assert.Positive(t, s.refused.Load())
		assert.Less(t, heaps[rounds-1], heaps[1]+heaps[1]/10+mib, "the heap grows")
		if r.OnCard() {
			assert.Greater(t, loads, len(s.keys), "no key was evicted")
		}
	})
}

type soak struct {
	prover                       *pipelines.Prover
	keys                         []soakKey
	jobsForEachKey               int
	verified, cancelled, refused atomic.Int64
}

type soakKey struct {
	*gpu.Key
	witness []curve.Scalar
}

// job has one or two partitions. Three keys are in use at a time, and one of them changes now and then.
func (s *soak) job(ctx context.Context, i int) error {
	random := rand.New(rand.NewPCG(uint64(i), 0))
	key := s.keys[(i/s.jobsForEachKey+random.IntN(3))%len(s.keys)]
	good := stages.Values{Witness: key.witness}
	sources := []stages.Source{good, repeatable{synthesizer{values: good}}}[random.IntN(2):]
	bad, cancelled := i%100 == 7, i%10 == 3
	if bad {
		witness := slices.Clone(key.witness)
		witness[len(witness)-1][0] ^= 2
		sources[0] = stages.Values{Witness: witness}
	}
	if cancelled {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(random.Int64N(int64(20*time.Millisecond))))
		defer cancel()
	}

	priority := []stage.Priority{stage.Normal, stage.Normal, stage.Urgent}[random.IntN(3)]
	results, err := s.prover.ProveAll(ctx, key.Key, sources, pipelines.WithPriority(priority))
	switch {
	case bad && errors.Is(err, stages.ErrUnsatisfied):
		s.refused.Add(1)
	case cancelled && errors.Is(err, context.DeadlineExceeded):
		s.cancelled.Add(1)
	case err != nil:
		return fmt.Errorf("job %d: %w", i, err)
	}
	for _, result := range results {
		if bad || groth16.Verify(key.Groth16().VerifyingKey, key.witness[1:2], result.Proof) != nil {
			return fmt.Errorf("job %d gave a wrong proof", i)
		}
		s.verified.Add(1)
	}
	return nil
}

type repeatable struct{ synthesizer }

func (r repeatable) Again() stages.Source { return r }
