package commit

import (
	"cmp"
	"context"

	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/stage"
)

// commitmentGraph multiplies a commitment's values into its basis on a card.
//
// A solver waits for it while holding host memory, so its items take none: they
// borrow the solver's. They take only VRAM and the mutex, whose holders are past
// their own solver and so wait for none.
type commitmentGraph = graph.Graph[commitmentJob, []curve.Point]

// commitmentJob is the private values of one commitment, with its basis on a card.
type commitmentJob struct {
	basis  *device.Resident
	sets   []string
	values []curve.Scalar
}

func (j commitmentJob) Resident() *device.Resident { return j.basis }

const committedValues = "values"

// setNames returns those of a basis's point sets.
func setNames(basis []curve.Points) []string { return []string{"commitment", "knowledge"}[:len(basis)] }

// specOf has all of a basis's point sets, so that their MSMs share an upload and a sort.
func specOf(basis []curve.Points) device.Spec {
	spec := device.Spec{Curve: basis[0].Curve, Vectors: []device.VectorSpec{{Name: committedValues, Len: basis[0].Len(), Split: true}}}
	for i, name := range setNames(basis) {
		spec.Points = append(spec.Points, device.PointSet{Name: name, Group: curve.G1, Source: basis[i], Vector: committedValues})
	}
	return spec
}

func startCommitments(backend *device.Backend, tracer trace.TracerProvider) (*commitmentGraph, error) {
	workers, mutex := graph.Workers(2*len(backend.Devices())), stage.Fixed(stage.GPU, 1)
	vram := stage.Sized(stage.VRAM, func(j commitmentJob) int64 { return j.basis.VRAMBytes() }).Kept()
	in := graph.Input[commitmentJob]()
	uploaded := graph.Then(in, "commit-upload", stage.Func(uploadCommitted, vram), workers)
	split := graph.Then(uploaded, "commit-split-msm", stage.Func(sumOnes, mutex), workers)
	plan, err := graph.Wire(in, graph.Then(split, "commit-tail-msm", stage.Func(sumRest, mutex), workers))
	if err != nil {
		return nil, err
	}
	return plan.Start(graph.Options{Pools: backend.Pools(), TracerProvider: tracer})
}

func uploadCommitted(ctx context.Context, item stage.Item, j commitmentJob) (device.Vector, error) {
	w, err := device.WorkspaceOf(item)
	if err != nil {
		return device.Vector{}, err
	}
	return w.Upload(ctx, committedValues, w.Borrow(j.values), device.UploadOptions{})
}

// partialSums are the sums under the values that are one, and the terms that remain.
type partialSums struct {
	sums []curve.Point
	rest device.Terms
}

func sumOnes(ctx context.Context, item stage.Item, values device.Vector) (partialSums, error) {
	slot, sets, err := slotOf(item)
	if err != nil {
		return partialSums{}, err
	}
	ones, rest, err := slot.Split(ctx, committedValues, values)
	if err != nil {
		return partialSums{}, err
	}
	sums, err := slot.MSM(ctx, ones, sets...)
	return partialSums{sums, rest}, err
}

func sumRest(ctx context.Context, item stage.Item, p partialSums) ([]curve.Point, error) {
	slot, sets, err := slotOf(item)
	if err != nil {
		return nil, err
	}
	sums, err := slot.MSM(ctx, p.rest, sets...)
	for i := range sums {
		sums[i] = sums[i].Add(p.sums[i])
	}
	return sums, err
}

func slotOf(item stage.Item) (_ *device.Slot, sets []string, _ error) {
	slot, errSlot := device.SlotOf(item)
	job, errJob := stage.InputOf[commitmentJob](item)
	return slot, job.sets, cmp.Or(errSlot, errJob)
}
