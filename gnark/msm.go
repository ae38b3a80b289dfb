package gnark

import (
	"context"
	"math/big"
	"slices"

	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/gnarkview"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

// commitmentGraph multiplies a commitment's values into its basis on a card.
//
// A solver waits for it while holding host memory, so its items take none: they
// borrow the solver's. They take only VRAM and the mutex, whose holders are past
// their own solver and so wait for none.
type commitmentGraph = graph.Graph[stages.Partition, stages.WitnessSums]

func startCommitments(backend *gpu.Backend, tracer trace.TracerProvider) (*commitmentGraph, error) {
	tail, err := stages.TailMSM(stages.TailOptions{Queries: []string{gpu.A.String(), gpu.B1.String()}})
	if err != nil {
		return nil, err
	}
	workers := graph.Workers(2 * len(backend.Devices()))
	in := graph.Input[stages.Partition]()
	values := graph.Then(in, "commit-values", stages.Synthesize(), workers)
	uploaded := graph.Then(values, "commit-upload", stages.PrestageUpload(stages.UploadOptions{}), workers)
	split := graph.Then(uploaded, "commit-split-msm", stages.SplitMSM(), workers)
	plan, err := graph.Wire(in, graph.Then(split, "commit-tail-msm", tail, workers))
	if err != nil {
		return nil, err
	}
	return plan.Start(graph.Options{Pools: backend.Pools(), TracerProvider: tracer})
}

// solverHoldsCard reports whether a partition may have VRAM or the mutex while it
// is solved. A commitment that waited for either would then wait for ever.
func solverHoldsCard(t graph.Topology) bool {
	return slices.ContainsFunc(t.Nodes, func(n graph.NodeInfo) bool {
		first := len(n.After) == 0 || slices.Contains(n.After, graph.InputName)
		return first && (n.Group != "" || slices.Contains(n.Takes, stage.VRAM) || slices.Contains(n.Takes, stage.GPU))
	})
}

// basisKey returns a key whose A and B1 queries are the basis, so that both sums
// share an upload and a sort. The rest of it is as small as a key can be.
func basisKey(b gnarkview.Basis) *groth16.ProvingKey {
	c := b.Commit.Curve
	g1, g2 := c.Generator(groth16.G1), c.Generator(groth16.G2)
	return &groth16.ProvingKey{
		Curve: c, Variables: 1 + b.Commit.Len(), Form: groth16.Coefficients,
		Domain: groth16.Domain{LogSize: 1, Root: c.ScalarFromBig(big.NewInt(-1)), Shift: groth16.Scalar{2}},
		Alpha1: g1, Beta1: g1, Delta1: g1, Beta2: g2, Delta2: g2,
		A:  groth16.Query{Points: b.Commit, First: 1},
		B1: groth16.Query{Points: b.Knowledge, First: 1},
		B2: groth16.Query{Points: groth16.Points{Curve: c, Group: groth16.G2}},
		L:  groth16.Query{Points: b.Commit.Slice(0, 0)},
		H:  b.Commit.Slice(0, 1),
	}
}

// multiply returns commitment i to the private values, and its proof of knowledge.
func (k *loadedKey) multiply(ctx context.Context, i int, private []*big.Int) (commitment, knowledge groth16.Point, err error) {
	c, basis := k.shape.Curve, k.view.Bases[i]
	witness := make([]groth16.Scalar, 1+len(private))
	witness[0] = groth16.Scalar{1}
	values := witness[1:]
	arith.Parallel(len(values), 1<<14, func(lo, hi int) {
		for j := lo; j < hi; j++ {
			values[j], _ = arith.ScalarFromBig(private[j]) // the solver's are less than r
		}
	})
	if key := k.basis(i); key != nil {
		row := make([]groth16.Scalar, 1) // an upload wants a and b
		out, err := k.prover.commitments.Submit(ctx, stages.Partition{Key: key, Source: stages.Values{Witness: witness, A: row, B: row}})
		return out.Sums[gpu.A], out.Sums[gpu.B1], err
	}
	if len(values) == 0 {
		return c.Infinity(groth16.G1), c.Infinity(groth16.G1), nil
	}
	arith.ID(c).Fr().ToMontgomeryVector(values, values)
	g1 := arith.ID(c).Group(int(groth16.G1))
	if commitment, err = c.PointFromBytes(groth16.G1, g1.MultiExp(basis.Commit.Data, values, 0)); err == nil {
		knowledge, err = c.PointFromBytes(groth16.G1, g1.MultiExp(basis.Knowledge.Data, values, 0))
	}
	return commitment, knowledge, err
}

// basis returns commitment i's key on the card, or nil if the CPU computes it.
func (k *loadedKey) basis(i int) *gpu.Key {
	if k.prover.commitments == nil { // though the prover that loaded the key may have had them
		return nil
	}
	return k.bases[i]
}
