//go:build linux

package device_test

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stages"
)

func TestSteadyState(t *testing.T) {
	t.Parallel()
	stalling := []string{
		"cuMemAlloc_v2", "cuMemFree_v2", "cuMemGetInfo_v2", "cuMemHostRegister_v2", "cuMemHostUnregister",
		"cuStreamCreateWithPriority", "cuStreamDestroy_v2", "cuStreamSynchronize", "cuEventCreate", "cuEventDestroy_v2",
		"cuModuleLoadData", "cuModuleGetFunction",
	}
	for _, test := range []struct {
		workers int
		traced  bool
	}{{1, false}, {2, false}, {2, true}} {
		t.Run(fmt.Sprintf("makes no call that stalls the card with %+v", test), func(t *testing.T) {
			const partitions = 3
			s, options := standIn(t, small)
			r, c := newRig(t, options, 0), bits()
			config := pipelines.Config{Stages: map[string]pipelines.Stage{}}
			for _, name := range []string{"prestage-upload", "ntt", "h-msm", "split-msm", "tail-msm"} {
				config.Stages[name] = pipelines.Stage{Workers: test.workers}
			}
			var tracing []pipelines.Option
			if test.traced {
				tracing = append(tracing, pipelines.WithTracerProvider(r.tracer()))
			}
			p, key := r.prover(config, tracing...), r.load(c.key)

			buffers := map[*curve.Scalar]bool{}
			job := func() map[string]int {
				var mu sync.Mutex
				var together sync.WaitGroup
				together.Add(partitions)
				source := c.pooled(func(dst stages.Values) {
					mu.Lock()
					buffers[&dst.Witness[0]] = true
					mu.Unlock()
					together.Done()
					together.Wait()
				})
				_, err := p.ProveAll(t.Context(), key, slices.Repeat([]stages.Source{source}, partitions))
				require.NoError(t, err)
				calls := map[string]int{}
				for _, name := range stalling {
					calls[name] = s.Calls(name)
				}
				return calls
			}
			before := s.Calls("cuMemHostRegister_v2")
			warm, launches := job(), s.Calls("cuLaunchKernel")
			job()
			assert.Equal(t, warm, job())
			assert.Greater(t, s.Calls("cuLaunchKernel"), launches)
			assert.Len(t, buffers, partitions, "buffers that synthesis wrote into")
			assert.Equal(t, partitions, warm["cuMemHostRegister_v2"]-before, "each is pinned once")
			assert.Equal(t, test.traced, s.Calls("cuEventElapsedTime") > 0)
		})
	}
}

func TestUpload(t *testing.T) {
	t.Parallel()
	const upload = "upload witness"
	t.Run("reads a pooled buffer where synthesis wrote it", func(t *testing.T) {
		r, c := newRig(t, anyCard(t), 0), bits()
		var written []curve.Scalar
		p := r.wire(wiring{})
		require.NoError(t, p.try(c, r.load(c.key), c.pooled(func(dst stages.Values) { written = dst.Witness })))
		_, pinned := r.Devices()[0].Context().Pinned(arith.Bytes(written))
		assert.True(t, pinned)
		assert.Equal(t, []string{"true"}, r.attributes(upload, schema.Pinned))
	})

	for _, test := range []struct {
		name            string
		pinned, inPlace bool
		registrations   int
	}{
		{"takes a caller's pinned memory as it is", true, false, 0},
		{"does not register a caller's pinned memory again", true, true, 0},
		{"sends a caller's other memory through the ring", false, false, 0},
		{"registers a caller's memory in place if asked", false, true, 1},
	} {
		t.Run(test.name, func(t *testing.T) {
			s, options := standIn(t, small)
			r, c := newRig(t, options, 0), bits()
			p, key, values := r.wire(wiring{pin: test.inPlace}), r.load(c.key), c.cloned()
			if test.pinned {
				block := must(r.Pin(int64(len(values.Witness)) * arith.ScalarSize))
				defer func() { assert.NoError(t, block.Close()) }()
				copy(block.Scalars(), values.Witness)
				values.Witness = block.Scalars()
			}
			before := s.Calls("cuMemHostRegister_v2")
			require.NoError(t, p.try(c, key, values))
			assert.Equal(t, test.registrations, s.Calls("cuMemHostRegister_v2")-before)
			assert.Equal(t, test.registrations, s.Calls("cuMemHostUnregister"))
			assert.Equal(t, []string{fmt.Sprint(test.pinned || test.inPlace)}, r.attributes(upload, schema.Pinned))
		})
	}

	t.Run("keeps shared memory registered until its last item ends", func(t *testing.T) {
		s, options := standIn(t, small)
		r, c, first, second := newRig(t, options, 0), bits(), newGate(t), newGate(t)
		key, before := r.load(c.key), s.Calls("cuMemHostRegister_v2")
		// The second item only uploads, and does so before the first registers.
		ring := r.wire(wiring{hooks: hooks{"upload": second.after}})
		inPlace := r.wire(wiring{pin: true, hooks: hooks{"pin": first.after}})
		last := ring.start(c, key, c.values)
		<-second.reached
		registrar := inPlace.start(c, key, c.values)
		<-first.reached
		inPlace.prove(c, key)
		first.open()
		require.NoError(t, <-registrar)
		assert.Zero(t, s.Calls("cuMemHostUnregister"))
		second.open()
		require.NoError(t, <-last)
		assert.Equal(t, 1, s.Calls("cuMemHostRegister_v2")-before)
		assert.Equal(t, 1, s.Calls("cuMemHostUnregister"))
	})

	t.Run("takes memory that overlaps another item's registration", func(t *testing.T) {
		_, options := standIn(t, small) // which pins bytes, where a driver pins pages
		r, c, g := newRig(t, options, 0), bits(), newGate(t)
		p, key := r.wire(wiring{pin: true, hooks: hooks{"pin": g.after}}), r.load(c.key)
		// The first witness, which is a wrong one, ends with the second's constant.
		n := len(c.values.Witness)
		both := slices.Concat(c.values.Witness[:n-1], c.values.Witness)
		wrong := background(func() error {
			_, err := p.Submit(t.Context(), stages.Partition{Key: key, Source: stages.Values{Witness: both[:n]}})
			return err
		})
		<-g.reached
		assert.NoError(t, p.try(c, key, stages.Values{Witness: both[n-1:]}))
		assert.Equal(t, []string{"true", "false"}, r.attributes(upload, schema.Pinned))
		g.open()
		assert.NoError(t, <-wrong)
	})

	for pipeline, held := range map[string]string{"prestage": "false", "interlock": "true"} {
		t.Run("holds the mutex under "+pipeline+": "+held, func(t *testing.T) {
			r, c := newRig(t, anyCard(t), 0), bits()
			p := r.prover(pipelines.Config{Pipeline: pipeline}, pipelines.WithTracerProvider(r.tracer()))
			_, err := p.ProveAll(t.Context(), r.load(c.key), []stages.Source{c.pooled(nil), c.pooled(nil)})
			require.NoError(t, err)
			assert.Equal(t, []string{held, held}, r.attributes(upload, schema.MutexHeld))
		})
	}

	t.Run("goes on while another partition has the mutex", func(t *testing.T) {
		r, c, g := newRig(t, anyCard(t), 0), bits(), newGate(t)
		p, key := r.wire(wiring{hooks: hooks{"ntt": g.before}}), r.load(c.key)
		first := p.start(c, key, c.values)
		<-g.reached
		second := p.start(c, key, c.values)
		await(t, func() bool { return len(r.attributes(upload, schema.Bytes)) == 2 })
		g.open()
		assert.NoError(t, errors.Join(<-first, <-second))
	})

	eachDevice(t, "refuses values that do not suit the key", func(t *testing.T, options device.Options) {
		r, c := newRig(t, options, 0), bits()
		p, key := r.wire(wiring{}), r.load(c.key)
		order, top, uneven := c.cloned(), c.cloned(), c.cloned()
		order.Witness[2], top.Witness[3] = arith.BN254.Fr().Modulus(), curve.Scalar{3: 1 << 63}
		uneven.A, uneven.B = make([]curve.Scalar, 2), make([]curve.Scalar, 1)
		for text, source := range map[string]stages.Source{
			"value 2 of the witness is not below the order of bn254": order,
			"value 3 of the witness is not below the order of bn254": synthesizer{values: top},
			"a and b have 2 and 1 rows, and the key's domain has 4":  uneven,
		} {
			var bad *groth16.InputError
			require.ErrorAs(t, p.try(c, key, source), &bad)
			assert.EqualError(t, bad, text)
		}
		p.prove(c, key)
	})
}
