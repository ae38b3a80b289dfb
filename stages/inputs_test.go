//go:build linux

package stages_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/cuda/cudatest"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/internal/layout"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

// products is a circuit whose row i says x·y = z of variables 3i+1 to 3i+3. Variable 1 is public.
type products struct {
	key      *groth16.ProvingKey
	matrices [2]*curve.Matrix
}

const productRows = 3

func newProducts(t *testing.T, withMatrices bool) products {
	system := &circom.ConstraintSystem{Curve: curve.BN254, Variables: 1 + 3*productRows, Public: 1}
	for i, m := range []*curve.Matrix{&system.A, &system.B, &system.C} {
		m.Offsets = []uint32{0}
		for row := range productRows {
			m.Offsets, m.Columns = append(m.Offsets, uint32(row+1)), append(m.Columns, uint32(3*row+1+i))
			m.Values = append(m.Values, circom.Coefficient(curve.BN254, curve.Scalar{1}))
		}
	}
	key, err := circom.Setup(system)
	require.NoError(t, err)
	p := products{key, [2]*curve.Matrix{key.MatrixA, key.MatrixB}}
	if !withMatrices {
		key.MatrixA, key.MatrixB = nil, nil
	}
	return p
}

// values has x as its public value, and ones in its last row.
func (p products) values(x uint64) stages.Values {
	v := stages.Values{Witness: []curve.Scalar{{1}, {x}, {2}, {2 * x}, {0}, {5}, {0}, {1}, {1}, {1}}}
	if p.key.MatrixA == nil {
		v.A, v.B = p.side(0, v.Witness), p.side(1, v.Witness)
	}
	return v
}

func (p products) side(i int, witness []curve.Scalar) []curve.Scalar {
	m := p.matrices[i]
	side := make([]curve.Scalar, m.Rows())
	arith.BN254.Fr().MatrixVector(side, m.Offsets, m.Columns, m.Values, witness)
	return side
}

// bed is a backend with a key on it.
type bed struct {
	products
	t       *testing.T
	backend *device.Backend
	spans   *tracetest.SpanRecorder
}

func eachBed(t *testing.T, test func(t *testing.T, b bed)) {
	for _, name := range []string{"cpu", "cuda:0"} {
		options := device.Options{Device: name, VRAM: 2 << 30, VRAMMargin: 1 << 20}
		for _, withMatrices := range []bool{true, false} {
			t.Run(fmt.Sprintf("on %s, matrices %v", name, withMatrices), func(t *testing.T) {
				if name != "cpu" {
					options.Driver = cudatest.Driver(t, cudatest.Config{})
				}
				b := bed{products: newProducts(t, withMatrices), t: t, spans: tracetest.NewSpanRecorder()}
				var err error
				b.backend, err = device.Open(options)
				require.NoError(t, err)
				defer func() { require.NoError(t, b.backend.Close()) }()
				test(t, b)
			})
		}
	}
}

func plugIn[In, Out any](run func(context.Context, stage.Item, In) (Out, error), needs ...stage.Need) stage.Factory {
	return stage.Define("plug-in", "", stage.NoOptions{}, func(stage.NoOptions) (stage.Stage[In, Out], error) {
		return stage.Func(run, needs...), nil
	})
}

// prove runs the default graph with some changes, and returns the verified public value.
func (b bed) prove(f stage.Factory, changes map[string]pipelines.Stage) (uint64, error) {
	registry := new(stage.Registry)
	require.NoError(b.t, registry.Register(append(stages.Factories(), f)...))
	prover, err := pipelines.Open(pipelines.Config{Stages: changes}, pipelines.WithBackend(b.backend), pipelines.WithRegistry(registry),
		pipelines.WithTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(b.spans))))
	require.NoError(b.t, err)
	defer func() { require.NoError(b.t, prover.Close()) }()
	key, err := prover.Load(b.t.Context(), b.key, gpu.LoadOptions{})
	require.NoError(b.t, err)
	defer func() { require.NoError(b.t, key.Close()) }()
	result, err := prover.Prove(b.t.Context(), key, b.values(3))
	if err != nil {
		return 0, err
	}
	require.True(b.t, result.Verified)
	return result.Public[0][0], nil
}

var afterUpload = map[string]pipelines.Stage{"plug-in": {After: []string{"prestage-upload"}}}

func TestAChangedUploadedIsHonoured(t *testing.T) {
	eachBed(t, func(t *testing.T, b bed) {
		other := b.values(7)
		for name, change := range map[string]func(context.Context, stage.Item, stages.Uploaded) (stages.Uploaded, error){
			"new vectors on the host": func(context.Context, stage.Item, stages.Uploaded) (stages.Uploaded, error) {
				return stages.Uploaded{Witness: device.VectorOf(other.Witness), A: device.VectorOf(other.A), B: device.VectorOf(other.B)}, nil
			},
			"only Host swapped": func(_ context.Context, _ stage.Item, in stages.Uploaded) (stages.Uploaded, error) {
				padding := make([]curve.Scalar, in.A.Len-len(other.A))
				in.Witness.Host, in.A.Host, in.B.Host = other.Witness, slices.Concat(other.A, padding), slices.Concat(other.B, padding)
				return in, nil
			},
			"changed on the device": func(ctx context.Context, item stage.Item, in stages.Uploaded) (stages.Uploaded, error) {
				w, err := device.WorkspaceOf(item)
				if err != nil {
					return in, err
				}
				if in.Witness, err = w.Vector("witness"); err != nil {
					return in, err
				}
				return in, errors.Join(w.Write(ctx, in.Witness, other.Witness),
					w.Write(ctx, in.A.Slice(0, len(other.A)), other.A), w.Write(ctx, in.B.Slice(0, len(other.B)), other.B))
			},
		} {
			public, err := b.prove(plugIn(change, stage.Fixed(stage.HostMemory, device.VectorBytes(b.key.Variables)).Kept()), afterUpload)
			require.NoError(t, err, name)
			assert.EqualValues(t, 7, public, name)
		}
	})
}

// Two branches may compute with different witnesses, in either order.
func TestComputingWithAnotherWitnessLeavesTheUploadedOneAlone(t *testing.T) {
	eachBed(t, func(t *testing.T, b bed) {
		split := plugIn(func(ctx context.Context, item stage.Item, in stages.Uploaded) (stages.Uploaded, error) {
			tail, err := stages.TailMSM(stages.TailOptions{Queries: []string{"a", "b2", "l"}})
			require.NoError(t, err)
			changed := slices.Clone(in.Witness.Host)
			changed[2] = curve.Scalar{}
			_, err = tail.Run(ctx, item, &gpu.Split{Witness: device.VectorOf(changed), Dense: true})
			if in.Witness.Device != 0 {
				in.Witness.Host = nil // so that it cannot be uploaded again
			}
			return in, err
		}, stage.Fixed(stage.GPU, 1))
		public, err := b.prove(split, afterUpload)
		require.NoError(t, err)
		assert.EqualValues(t, 3, public)
	})
}

func TestASlotWithoutItsLeaseGivesErrors(t *testing.T) {
	eachBed(t, func(t *testing.T, b bed) {
		_, err := b.prove(plugIn(func(ctx context.Context, item stage.Item, in stages.Uploaded) (stages.Uploaded, error) {
			slot, err := gpu.SlotOf(item)
			require.NoError(t, err)
			item.Lease(stage.GPU).Release()
			assert.Zero(t, slot.Scratch())
			assert.Error(t, slot.Run(ctx, "late", func(*cuda.Stream) {}))
			_, _, err = slot.Split(ctx, layout.Witness, in.Witness)
			return in, err
		}, stage.Fixed(stage.GPU, 1)), afterUpload)
		assert.ErrorContains(t, err, "does not hold the GPU mutex")
	})
}

func TestAnUploadedThatLeavesVectorsOutMeansThoseOfTheWorkspace(t *testing.T) {
	eachBed(t, func(t *testing.T, b bed) {
		public, err := b.prove(plugIn(func(context.Context, stage.Item, stages.Uploaded) (stages.Uploaded, error) {
			return stages.Uploaded{}, nil
		}), afterUpload)
		require.NoError(t, err)
		assert.EqualValues(t, 3, public)
	})
}

func TestAAndBCanBeRead(t *testing.T) {
	eachBed(t, func(t *testing.T, b bed) {
		var got [2][]curve.Scalar
		_, err := b.prove(plugIn(func(ctx context.Context, item stage.Item, in stages.Uploaded) (stages.Uploaded, error) {
			slot, err := gpu.SlotOf(item)
			v := gpu.Vectors(in)
			if err == nil && in.A.Len == 0 {
				v, err = slot.Evaluate(ctx, in.Witness)
			}
			for i, side := range []device.Vector{v.A, v.B} {
				if err == nil {
					got[i], err = slot.Read(ctx, item, side)
					got[i] = slices.Clone(got[i])
				}
			}
			return stages.Uploaded(v), err
		}, stage.Fixed(stage.GPU, 1)), afterUpload)
		require.NoError(t, err)
		for i, side := range got {
			want := b.side(i, b.values(3).Witness)
			assert.True(t, slices.Equal(append(want, make([]curve.Scalar, b.key.Domain.Size()-len(want))...), side))
		}
	})
}

func TestTheSimplestSplitServesBothTails(t *testing.T) {
	eachBed(t, func(t *testing.T, b bed) {
		dense := plugIn(func(_ context.Context, _ stage.Item, in stages.Uploaded) (*gpu.Split, error) {
			return &gpu.Split{Witness: device.VectorOf(in.Witness.Host), Dense: true}, nil
		})
		for _, tail := range []string{"tail-msm", "tail-msm/cpu"} {
			_, err := b.prove(dense, map[string]pipelines.Stage{"split-msm": {Use: "plug-in"}, "tail-msm": {Use: tail}})
			require.NoError(t, err, tail)
		}
	})
}

func TestMalformedValuesAreErrors(t *testing.T) {
	eachBed(t, func(t *testing.T, b bed) {
		n, witness := b.key.Domain.Size(), device.VectorOf(b.values(3).Witness)
		for want, out := range map[string]stages.Uploaded{
			"the witness has 2 values":            {Witness: witness.Slice(0, 2)},
			"neither on the host nor on the card": {Witness: device.Vector{Len: witness.Len}},
			"but it has 1 scalars on the host":    {Witness: device.Vector{Len: witness.Len, Host: witness.Host[:1]}},
			"a and b have 1 and 2 rows":           {A: witness.Slice(0, 1), B: witness.Slice(0, 2)},
			"only a vector on the host can be":    {A: device.Vector{Len: n - 1, Device: 256}, B: device.Vector{Len: n - 1, Device: 512}},
		} {
			_, err := b.prove(plugIn(func(context.Context, stage.Item, stages.Uploaded) (stages.Uploaded, error) { return out, nil }), afterUpload)
			assert.ErrorContains(t, err, want)
		}
		for want, out := range map[string]*gpu.Split{"the split is nil": nil, "no sum under the ones": {Witness: witness}, "there is no witness": {}} {
			split := plugIn(func(context.Context, stage.Item, stages.Uploaded) (*gpu.Split, error) { return out, nil })
			for _, tail := range []string{"tail-msm", "tail-msm/cpu"} {
				_, err := b.prove(split, map[string]pipelines.Stage{"split-msm": {Use: "plug-in"}, "tail-msm": {Use: tail}})
				assert.ErrorContains(t, err, want, tail)
			}
		}
	})
}

// setOnes writes plain ones without copying anything from the host.
func setOnes(ctx context.Context, slot *device.Slot, v device.Vector, ones int) error {
	if v.Device == 0 {
		clear(v.Host)
		copy(v.Host, slices.Repeat([]curve.Scalar{{1}}, ones))
		return nil
	}
	return slot.Run(ctx, "ones", func(s *cuda.Stream) {
		s.Fill(v.Device, 0, int64(v.Len)*8)
		for i := range ones {
			s.Fill(v.Slice(i, i+1).Device, 1, 1)
		}
	})
}

func TestAStageCanFillTheDeviceWithNothingUploaded(t *testing.T) {
	eachBed(t, func(t *testing.T, b bed) {
		// A witness of ones satisfies the circuit. Each side is then one in its rows that have an entry.
		fill := plugIn(func(ctx context.Context, item stage.Item, _ stages.Partition) (stages.Uploaded, error) {
			slot, err := gpu.SlotOf(item)
			require.NoError(t, err)
			base, err := device.SlotOf(item)
			require.NoError(t, err)
			v, err := slot.Prepare(ctx, item)
			require.NoError(t, err)
			return stages.Uploaded(v), errors.Join(
				setOnes(ctx, base, v.Witness, v.Witness.Len), setOnes(ctx, base, v.A, b.matrices[0].Rows()), setOnes(ctx, base, v.B, productRows),
				base.Compute(ctx, "convert", func(ops *device.Ops) {
					ops.Combine(v.A, device.ToMontgomery, device.Term{Factor: curve.Scalar{1}, X: v.A})
					ops.Combine(v.B, device.ToMontgomery, device.Term{Factor: curve.Scalar{1}, X: v.B})
				}))
		}, append(stages.PrepareNeeds(), stage.Fixed(stage.GPU, 1))...)

		for _, tail := range []string{"tail-msm", "tail-msm/cpu"} {
			public, err := b.prove(fill, map[string]pipelines.Stage{
				"synthesize": {Remove: true}, "pin": {Remove: true}, "prestage-upload": {Use: "plug-in"}, "tail-msm": {Use: tail},
			})
			require.NoError(t, err)
			assert.EqualValues(t, 1, public)
		}
		for _, span := range b.spans.Ended() {
			assert.NotEqual(t, "upload witness", span.Name())
		}
	})
}

func TestAStageLearnsItsLabelsFromTheLibrary(t *testing.T) {
	var got []stage.Labels
	registry := new(stage.Registry)
	require.NoError(t, registry.Register(append(stages.Factories(), plugIn(func(ctx context.Context, _ stage.Item, r stages.Result) (stages.Result, error) {
		got = append(got, stage.LabelsOf(ctx))
		return r, nil
	}))...))
	prover, err := pipelines.Open(pipelines.Config{Device: "cpu", Stages: map[string]pipelines.Stage{"verify": {Use: "plug-in"}}}, pipelines.WithRegistry(registry))
	require.NoError(t, err)
	defer func() { require.NoError(t, prover.Close()) }()
	c := fixture.Multiplier
	key, err := prover.LoadKey(t.Context(), c.Key())
	require.NoError(t, err)
	given := stage.Labels{Job: "7", Key: "multiplier", Input: "order 12"}
	for _, ctx := range []context.Context{t.Context(), t.Context(), stage.WithLabels(t.Context(), given)} {
		_, err := prover.Prove(ctx, key, stages.WitnessFile(c.Witness()))
		require.NoError(t, err)
	}
	assert.Equal(t, stage.Labels{Job: got[0].Job, Key: c.Key(), Input: c.Witness()}, got[0])
	assert.NotEqual(t, got[0].Job, got[1].Job)
	assert.Equal(t, given, got[2])
}
