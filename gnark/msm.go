package gnark

import (
	"context"
	"slices"

	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/topology"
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
	values []curve.Scalar
}

func (j commitmentJob) Resident() *device.Resident { return j.basis }

// The names in a basis's spec.
const (
	committedValues = "values"
	commitPoints    = "commitment"
	knowledgePoints = "knowledge"
)

// basisSpec has both of a basis's point sets, so that their MSMs share an upload and a sort.
func basisSpec(c curve.Curve, b gnarkview.Basis) device.Spec {
	return device.Spec{
		Curve:   c,
		Vectors: []device.VectorSpec{{Name: committedValues, Len: b.Commit.Len(), Split: true}},
		Points: []device.PointSet{
			{Name: commitPoints, Group: curve.G1, Source: b.Commit, Vector: committedValues},
			{Name: knowledgePoints, Group: curve.G1, Source: b.Knowledge, Vector: committedValues},
		},
	}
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

// partialSums are both sums under the values that are one, and the terms that remain.
type partialSums struct {
	sums []curve.Point
	rest device.Terms
}

func sumOnes(ctx context.Context, item stage.Item, values device.Vector) (partialSums, error) {
	slot, err := device.SlotOf(item)
	if err != nil {
		return partialSums{}, err
	}
	ones, rest, err := slot.Split(ctx, committedValues, values)
	if err != nil {
		return partialSums{}, err
	}
	sums, err := slot.MSM(ctx, ones, commitPoints, knowledgePoints)
	return partialSums{sums, rest}, err
}

func sumRest(ctx context.Context, item stage.Item, p partialSums) ([]curve.Point, error) {
	slot, err := device.SlotOf(item)
	if err != nil {
		return nil, err
	}
	sums, err := slot.MSM(ctx, p.rest, commitPoints, knowledgePoints)
	for i := range sums {
		sums[i] = sums[i].Add(p.sums[i])
	}
	return sums, err
}

// solverHoldsCard reports whether a partition may have VRAM or the mutex while it
// is solved. A commitment that waited for either would then wait for ever.
func solverHoldsCard(t graph.Topology) bool {
	return slices.ContainsFunc(topology.Nodes(t), func(n topology.Node) bool {
		first := len(n.After) == 0 || slices.Contains(n.After, graph.InputName)
		return first && (n.Group != "" || slices.Contains(n.Takes, stage.VRAM) || slices.Contains(n.Takes, stage.GPU))
	})
}

// multiply returns commitment i to the private values, and its proof of knowledge.
func (s *solving) multiply(ctx context.Context, i int, values []curve.Scalar) (commitment, knowledge curve.Point, err error) {
	if basis := s.basis(i); basis != nil {
		sums, err := s.key.commitments.Submit(ctx, commitmentJob{basis, values}, graph.WithPriority(s.priority), graph.WithPrecedence())
		if err != nil {
			return commitment, knowledge, err
		}
		return sums[0], sums[1], nil
	}
	if commitment, err = device.HostMSM(ctx, s.key.view.Bases[i].Commit.(curve.Points), values); err == nil {
		knowledge, err = device.HostMSM(ctx, s.key.view.Bases[i].Knowledge.(curve.Points), values)
	}
	return commitment, knowledge, err
}

// basis returns commitment i's points on the card, or nil if the CPU computes it.
func (s *solving) basis(i int) *device.Resident {
	if s.holdsCard {
		return nil
	}
	return s.key.bases[i]
}
