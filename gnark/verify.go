package gnark

import (
	"context"
	"fmt"
	"slices"

	"github.com/consensys/gnark/backend"
	gnarkgroth16 "github.com/consensys/gnark/backend/groth16"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

const (
	verifyName = "verify"
	verified   = attribute.Key("provegraph.verified")
)

// withVerify returns the registry's stages, with gnark's verifier as verify. The
// standard one knows nothing of commitments.
func withVerify(base *stage.Registry) (*stage.Registry, error) {
	factories := slices.DeleteFunc(base.Factories(), func(f stage.Factory) bool { return f.Name() == verifyName })
	own := stage.Define(verifyName, "checks a proof with gnark's verifier", stage.NoOptions{},
		func(stage.NoOptions) (stage.Stage[stages.Result, stages.Result], error) {
			return stage.Func(verify), nil
		}).WithRole(stage.Check)
	registry := new(stage.Registry)
	return registry, registry.Register(append(factories, own)...)
}

func hasVerify(t graph.Topology) bool {
	return slices.ContainsFunc(t.Nodes, func(n graph.NodeInfo) bool { return n.Role == stage.Check })
}

func verify(ctx context.Context, item stage.Item, r stages.Result) (stages.Result, error) {
	p, err := stage.InputOf[stages.Partition](item)
	if err != nil {
		return r, err
	}
	if s, ok := p.Source.(*solving); ok && s.vk != nil {
		if err := s.verify(r.Proof); err != nil {
			return r, err
		}
		r.Verified = true
	}
	trace.SpanFromContext(ctx).SetAttributes(verified.Bool(r.Verified))
	return r, nil
}

// verify runs gnark's verifier, unless it has already accepted this very proof.
func (s *solving) verify(proof groth16.Proof) error {
	if accepted := s.accepted.Load(); accepted != nil && *accepted == proof {
		return nil
	}
	public, err := s.witness.Public()
	if err != nil {
		return err
	}
	if err := gnarkgroth16.Verify(s.proof(proof), s.vk, public, backend.WithVerifierHashToFieldFunction(&sharedHash{Hash: s.hash})); err != nil {
		return fmt.Errorf("%w of a good witness, so the key is damaged or for another circuit, or the device is faulty: %w", groth16.ErrInvalidProof, err)
	}
	s.accepted.Store(&proof)
	return nil
}
