//go:build linux

package pipelines_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/circom"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/internal/standin"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

// CUresults.
const (
	outOfResources = 701
	launchFailed   = 719
	unknown        = 999
)

// faulty is a prover on a stand-in, with a small circuit.
type faulty struct {
	*standin.StandIn
	*pipelines.Prover
	t      *testing.T
	key    *gpu.Key
	source stages.Source
}

func newFaulty(t *testing.T, cards int, config pipelines.Config, options ...pipelines.Option) faulty {
	f := faulty{StandIn: standin.New(t, standin.Config{Cards: cards}), t: t}
	f.open(config, options...)
	return f
}

func (f *faulty) open(config pipelines.Config, options ...pipelines.Option) {
	config.Device, config.Driver, config.Resources.VRAMMargin = "cuda", f.Path, pipelines.MiB
	prover, err := pipelines.Open(config, options...)
	require.NoError(f.t, err)
	f.t.Cleanup(func() { _ = prover.Close() }) // a lost card frees nothing
	f.Prover = prover
	f.key, f.source = load(f.t, prover, fixture.Multiplier)
}

// try makes a proof, and checks that it is right or withheld, and that every
// token is back.
func (f faulty) try(source stages.Source) error {
	result, err := f.Prove(f.t.Context(), f.key, source)
	if err == nil {
		require.NoError(f.t, groth16.Verify(f.key.Groth16().VerifyingKey, result.Public, result.Proof))
	} else {
		require.Zero(f.t, result)
	}
	for name, used := range poolUse(f.Prover) {
		require.Zero(f.t, used, name)
	}
	return err
}

// countedPoints counts how often they are read.
type countedPoints struct {
	curve.PointSource
	reads atomic.Int64
}

func (p *countedPoints) ReadPoints(dst []byte, first int) error {
	p.reads.Add(1)
	return p.PointSource.ReadPoints(dst, first)
}

// once hides that a source could be read again.
type once struct{ stages.Synthesizer }

// numbered is a source that knows its partition, and how often it was repeated.
type numbered struct {
	stages.Synthesizer
	partition, run int
}

func (n numbered) Again() stages.Source { n.run++; return n }

func TestFlippedBit(t *testing.T) {
	t.Parallel()
	t.Run("in any copy of a proof costs a second try", func(t *testing.T) {
		t.Parallel()
		f, retried := newFaulty(t, 1, pipelines.Config{}), 0
		require.NoError(t, f.try(f.source))
		for _, bit := range []uint64{0, 17, 257} {
			for nth := 1; ; nth++ {
				before := f.Calls("cuMemcpyHtoDAsync_v2")
				f.Flip(nth, bit)
				require.NoError(t, f.try(f.source), "bit %d of copy %d", bit, nth)
				if f.Disarm() {
					break
				}
				if f.Calls("cuMemcpyHtoDAsync_v2") > before+1 {
					retried++
				}
			}
		}
		assert.Greater(t, retried, 3)
	})

	t.Run("in the key on the card is mended", func(t *testing.T) {
		t.Parallel()
		f, copies := newFaulty(t, 1, pipelines.Config{}), []int(nil)
		for nth := 1; ; nth++ {
			f.key.Resident().Unload()
			f.Flip(nth, 0)
			start := f.Calls("cuMemcpyHtoDAsync_v2")
			require.NoError(t, f.try(f.source), "copy %d", nth)
			copies = append(copies, f.Calls("cuMemcpyHtoDAsync_v2")-start)
			if f.Disarm() {
				break
			}
			before := f.Calls("cuMemcpyHtoDAsync_v2")
			require.NoError(t, f.try(f.source))
			require.Equal(t, before+1, f.Calls("cuMemcpyHtoDAsync_v2"), "the next proof uploads only its witness")
		}
		clean := copies[len(copies)-1] // those of one load and one proof
		assert.Greater(t, len(slices.DeleteFunc(copies, func(n int) bool { return n < 2*clean })), 1, "damaged points are loaded again")
	})

	t.Run("leaves the blame open if the witness cannot be read again", func(t *testing.T) {
		t.Parallel()
		f := newFaulty(t, 1, pipelines.Config{})
		f.Flip(1, 2*256)
		require.ErrorContains(t, f.try(once{f.source.(stages.Synthesizer)}), "unless the card had a passing fault")
		require.NoError(t, f.try(f.source))
	})
}

func TestBlame(t *testing.T) {
	t.Parallel()
	// withStage adds a stage that changes the H sum.
	withStage := func(t *testing.T, spoil func(stage.Item, curve.Point) curve.Point) faulty {
		registry := new(stage.Registry)
		require.NoError(t, registry.Register(append(stages.Factories(), stage.Define("spoil", "", stage.NoOptions{},
			func(stage.NoOptions) (stage.Stage[stages.HSum, stages.HSum], error) {
				return stage.Func(func(_ context.Context, item stage.Item, h stages.HSum) (stages.HSum, error) {
					return stages.HSum{H: spoil(item, h.H)}, nil
				}), nil
			}))...))
		config, err := pipelines.Load(pipelines.Sources{Set: []string{"stages.spoil.after=[h-msm]", "stages.assemble.after=[spoil, tail-msm]"}})
		require.NoError(t, err)
		return newFaulty(t, 1, config, pipelines.WithRegistry(registry))
	}
	// withExtra shifts it by a multiple of the generator.
	withExtra := func(t *testing.T, multiple func(stage.Item) uint64) faulty {
		return withStage(t, func(item stage.Item, h curve.Point) curve.Point {
			return h.Add(curve.BN254.Generator(curve.G1).Mul(curve.Scalar{multiple(item)}))
		})
	}

	t.Run("falls on a bad witness, and the key stays", func(t *testing.T) {
		t.Parallel()
		f := newFaulty(t, 1, pipelines.Config{})
		file, err := circom.OpenKey(fixture.Multiplier.Key())
		require.NoError(t, err)
		defer func() { require.NoError(t, file.Close()) }()
		watched, h := *file, &countedPoints{PointSource: file.H}
		watched.H, watched.Backing = h, nil
		f.key, err = f.Load(t.Context(), &watched, gpu.LoadOptions{})
		require.NoError(t, err)
		require.Positive(t, h.reads.Swap(0))

		err = f.try(unsatisfying(t, f.key, fixture.Multiplier))
		require.ErrorIs(t, err, stages.ErrUnsatisfied)
		require.NotContains(t, err.Error(), "fault")
		require.NoError(t, f.try(f.source))
		require.Zero(t, h.reads.Load(), "the points are not loaded again")
	})

	for name, c := range map[string]struct {
		step    uint64
		message string
	}{"always in the same way": {0, "known to be good"}, "in changing ways": {1, "two different wrong proofs"}} {
		t.Run("falls on a card that is wrong "+name, func(t *testing.T) {
			t.Parallel()
			multiple := uint64(1)
			f := withExtra(t, func(stage.Item) uint64 { multiple += c.step; return multiple })
			err := f.try(f.source)
			require.ErrorIs(t, err, pipelines.ErrDeviceFault)
			require.ErrorContains(t, err, c.message)
			require.NotErrorIs(t, err, stages.ErrUnsatisfied)
		})
	}

	t.Run("falls on a card that spoils another partition each time", func(t *testing.T) {
		t.Parallel()
		var spoilt atomic.Int32
		f := withExtra(t, func(item stage.Item) uint64 {
			if s, ok := item.Input().(stages.Partition).Source.(numbered); ok && s.run == s.partition {
				spoilt.Add(1)
				return 1
			}
			return 0
		})
		file := f.source.(stages.Synthesizer)
		_, err := f.ProveAll(t.Context(), f.key, []stages.Source{numbered{file, 0, 0}, numbered{file, 1, 0}})
		require.ErrorIs(t, err, pipelines.ErrDeviceFault)
		require.EqualValues(t, 2, spoilt.Load())
	})

	t.Run("falls on a card that leaves the curve with a good key", func(t *testing.T) {
		t.Parallel()
		bit := 0
		f := withStage(t, func(item stage.Item, h curve.Point) curve.Point {
			if _, trial := item.Input().(stages.Partition).Source.(stages.Values); trial {
				return h
			}
			bit++
			flipped := h.Bytes()
			flipped[0] ^= 1 << bit
			h, err := h.Curve().PointFromBytes(h.Group(), flipped)
			assert.NoError(t, err)
			return h
		})
		require.ErrorIs(t, f.try(f.source), pipelines.ErrDeviceFault)
		require.ErrorIs(t, f.try(once{f.source.(stages.Synthesizer)}), pipelines.ErrDeviceFault)
	})

	t.Run("falls on one of several bad witnesses", func(t *testing.T) {
		t.Parallel()
		f := newFaulty(t, 1, pipelines.Config{})
		bad := unsatisfying(t, f.key, fixture.Multiplier)
		_, err := f.ProveAll(t.Context(), f.key, []stages.Source{f.source, bad, bad})
		require.ErrorIs(t, err, stages.ErrUnsatisfied)
	})

	for name, prover := range map[string]func(*testing.T) *pipelines.Prover{
		"card": func(t *testing.T) *pipelines.Prover { return newFaulty(t, 1, pipelines.Config{}).Prover },
		// Off the curve, a sum depends on the order of its terms, which a card's sort leaves to chance.
		"card whose sums of it vary": func(t *testing.T) *pipelines.Prover {
			var runs atomic.Uint64
			return withExtra(t, func(item stage.Item) uint64 {
				if _, damaged := item.Input().(stages.Partition).Source.(stages.WitnessFile); damaged {
					return runs.Add(1)
				}
				return 0
			}).Prover
		},
		"CPU": func(t *testing.T) *pipelines.Prover { return open(t, onCPU) },
	} {
		t.Run("falls on a damaged key, on the "+name, func(t *testing.T) {
			t.Parallel()
			p := prover(t)
			file, err := circom.OpenKey(fixture.Multiplier.Key())
			require.NoError(t, err)
			defer func() { require.NoError(t, file.Close()) }()
			damaged, h := *file, file.H.(curve.Points)
			h.Data = append([]byte{h.Data[0] ^ 1}, h.Data[1:]...)
			damaged.H, damaged.Backing = h, nil
			key, err := p.Load(t.Context(), &damaged, gpu.LoadOptions{})
			require.NoError(t, err)
			defer func() { require.NoError(t, key.Close()) }()

			_, err = p.Prove(t.Context(), key, stages.WitnessFile(fixture.Multiplier.Witness()))
			require.ErrorAs(t, err, new(*groth16.InputError))
			require.ErrorContains(t, err, "the key is damaged")
		})
	}
}

func TestDriverFault(t *testing.T) {
	t.Parallel()
	// Package gpu tries one that passes at every call.
	t.Run("that passes costs one job, and names the kernel", func(t *testing.T) {
		t.Parallel()
		f := newFaulty(t, 1, pipelines.Config{})
		f.Fail("cuLaunchKernel", 1, outOfResources)
		require.ErrorContains(t, f.try(f.source), "kernel ")
		require.NoError(t, f.Backend().Err())
		require.NoError(t, f.try(f.source))
	})

	t.Run("that loses the only card, at any call, fails every job and says so", func(t *testing.T) {
		t.Parallel()
		f, losses := newFaulty(t, 1, pipelines.Config{}), 0
		for nth := 1; ; nth++ {
			f.Lose("", nth, []int{launchFailed, unknown}[nth%2])
			err := f.try(f.source)
			if f.Disarm() {
				break
			}
			if err != nil { // the last call may come after the result
				require.ErrorIs(t, err, cuda.ErrLost, "call %d", nth)
			}
			require.ErrorContains(t, f.Backend().Err(), "cuda:0 is lost")
			require.ErrorIs(t, f.try(f.source), cuda.ErrLost)
			_, err = f.LoadKey(t.Context(), fixture.Linear.Key())
			require.ErrorIs(t, err, cuda.ErrLost)
			require.ErrorIs(t, f.Close(), cuda.ErrLost)

			f.Restore()
			f.open(pipelines.Config{})
			losses++
		}
		assert.Greater(t, losses, 50)
	})

	t.Run("that loses one of two cards leaves the work to the other", func(t *testing.T) {
		t.Parallel()
		f := newFaulty(t, 2, pipelines.Config{})
		f.Lose("cuLaunchKernel", 1, unknown)
		require.ErrorIs(t, f.try(f.source), cuda.ErrLost)
		require.NoError(t, f.Backend().Err())
		require.NoError(t, f.try(f.source))
		f.key, f.source = load(t, f.Prover, fixture.Chain) // which pins new buffers
		require.NoError(t, f.try(f.source))
	})
}
