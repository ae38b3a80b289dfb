package gnark

import (
	"cmp"
	"context"
	"io"
	"log/slog"

	gnarkgroth16 "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/constraint"
	"github.com/sourcegraph/conc"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/gnark/devkey"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
)

// Setup is gnark's groth16.Setup, for development only, on the [Prover] that [Prove] uses.
func Setup(r1cs constraint.ConstraintSystem) (gnarkgroth16.ProvingKey, gnarkgroth16.VerifyingKey, error) {
	prover, err := sharedProver()
	if err != nil {
		return nil, nil, err
	}
	return prover.Setup(context.Background(), r1cs)
}

// Setup makes a circuit's keys for development only, and logs a warning that says so. This one process draws
// their secrets, and whoever knows those can forge proofs. The points are computed on a card, if there is one.
func (p *Prover) Setup(ctx context.Context, r1cs constraint.ConstraintSystem) (gnarkgroth16.ProvingKey, gnarkgroth16.VerifyingKey, error) {
	system, err := gnarkview.SystemFor(constraint.SystemR1CS, r1cs)
	if err != nil {
		return nil, nil, &groth16.InputError{Err: err}
	}
	keys, err := devkey.Make(system)
	if err != nil {
		return nil, nil, &groth16.InputError{Err: err}
	}
	defer func() { _ = keys.Close() }()
	keys.Proving.WrapPoints(func(g curve.Group, source curve.PointSource) curve.PointSource {
		return p.Backend().Accelerate(system.Curve, g, source)
	})

	// A dump is the one way into gnark's key that also builds the tables of its domain.
	r, w := io.Pipe()
	var writing conc.WaitGroup
	writing.Go(func() { _ = w.CloseWithError(keys.Proving.Write(w, gnarkview.Dump)) })
	defer context.AfterFunc(ctx, func() { _ = r.Close() })()
	pk := gnarkgroth16.NewProvingKey(gnarkview.ID(system.Curve))
	err = pk.ReadDump(r)
	_ = r.Close()
	writing.Wait()
	if err := cmp.Or(context.Cause(ctx), err); err != nil {
		return nil, nil, err
	}
	slog.Warn(keys.Warning())
	return pk, keys.Verifying, nil
}
