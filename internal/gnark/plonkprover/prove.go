package plonkprover

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash"

	"github.com/consensys/gnark/backend"
	gnarkplonk "github.com/consensys/gnark/backend/plonk"
	"github.com/consensys/gnark/backend/witness"
	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnark/solve"
	"github.com/provegraph/provegraph/internal/gnark/solving"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
	"github.com/provegraph/provegraph/stages/plonk"
)

// commitmentTag separates gnark's default hash of a commitment.
const commitmentTag = "BSB22-Plonk"

// Prove makes one verified proof of a witness of the key's circuit. A proof from a card that does not verify is made once
// more with the same blinding, after the key has been loaded again. If that is wrong in another way, the card is at fault.
func (k *Key) Prove(
	ctx context.Context, r *Runner, priority stage.Priority, system gnarkview.System, program *solve.Program, w witness.Witness, options ...backend.ProverOption,
) (gnarkplonk.Proof, error) {
	job, judge, err := k.newJob(system, program, w, options)
	if err != nil {
		return nil, &groth16.InputError{Err: err}
	}
	labels := stage.LabelsOf(ctx)
	labels.Job = cmp.Or(labels.Job, rand.Text())
	attempt := func() error {
		result, err := r.Submit(stage.WithLabels(ctx, labels), job, graph.WithPriority(priority), graph.WithAttributes(attributesOf(k.Circuit())...))
		if err != nil {
			return err
		}
		return judge.verify(result.Proof) // the graph may lack the check, or have a stage after it
	}
	err = attempt()
	if first := judge.encoded; errors.Is(err, groth16.ErrInvalidProof) && r.Device().OnCard() {
		k.Unload()
		switch err = attempt(); {
		case err == nil:
			trace.SpanFromContext(ctx).AddEvent("a wrong proof from the card was made again")
		case errors.Is(err, groth16.ErrInvalidProof) && !bytes.Equal(first, judge.encoded):
			return nil, fmt.Errorf("%w: one witness gave two different wrong proofs", pipelines.ErrDeviceFault)
		}
	}
	if err != nil {
		return nil, solving.BlameKey(err)
	}
	return judge.proof, nil
}

func (k *Key) newJob(system gnarkview.System, program *solve.Program, w witness.Witness, options []backend.ProverOption) (plonk.Job, *judge, error) {
	task, err := solving.NewTask(system, program, w)
	if err != nil {
		return plonk.Job{}, nil, err
	}
	config, err := backend.NewProverConfig(options...)
	if err != nil {
		return plonk.Job{}, nil, fmt.Errorf("a prover option: %w", err)
	}
	public, err := w.Public()
	task.Options = config.SolverOpts
	job := plonk.Job{
		Key: k.Key, Public: task.Public(), Solver: solver{task}, Blinding: k.NewBlinding(config.StatisticalZK),
		ChallengeHash: solving.Share(config.ChallengeHash), FoldingHash: solving.Share(config.KZGFoldingHash), CommitmentHash: commitmentHash(config, system.Curve),
	}
	j := &judge{key: k.View.Verifying, public: public, options: []backend.VerifierOption{
		backend.WithVerifierChallengeHashFunction(solving.Share(config.ChallengeHash)),
		backend.WithVerifierKZGFoldingHashFunction(solving.Share(config.KZGFoldingHash)),
		backend.WithVerifierHashToFieldFunction(commitmentHash(config, system.Curve)),
	}}
	job.Verify = j.verify
	return job, j, err
}

func commitmentHash(config backend.ProverConfig, c curve.Curve) hash.Hash {
	if config.HashToFieldFn == nil {
		return solving.Share(gnarkview.NewHash(c, commitmentTag))
	}
	return solving.Share(config.HashToFieldFn)
}

// solver is a task as the stages take it.
type solver struct{ solving.Task }

// Solve reads the inputs of a commitment's hint as its number and then its values.
func (s solver) Solve(ctx context.Context, dst []curve.Scalar, commit func(int, []curve.Scalar) (curve.Scalar, error)) error {
	return s.Run(ctx, stages.Values{Witness: dst}, func(in []curve.Scalar) (curve.Scalar, error) {
		if len(in) == 0 || !in[0].Less(curve.Scalar{1 << 31}) {
			return curve.Scalar{}, solving.ErrBadCommitment
		}
		return commit(int(in[0][0]), in[1:])
	})
}

// A judge runs gnark's verifier on the proofs of one job, and remembers the last of them.
type judge struct {
	key     gnarkview.PlonkVerifyingKey
	public  witness.Witness
	options []backend.VerifierOption

	encoded []byte
	proof   gnarkplonk.Proof // nil unless it is valid
}

func (j *judge) verify(p plonk.Proof) error {
	proof, err := gnarkview.PlonkProof(j.key.Curve, p)
	if err != nil {
		return err
	}
	var encoded bytes.Buffer
	if _, err := proof.WriteRawTo(&encoded); err != nil {
		return err
	}
	if j.proof != nil && bytes.Equal(j.encoded, encoded.Bytes()) {
		return nil
	}
	j.encoded, j.proof = encoded.Bytes(), nil
	if err := gnarkplonk.Verify(proof, j.key.Own, j.public, j.options...); err != nil {
		return fmt.Errorf("%w: %w", groth16.ErrInvalidProof, err)
	}
	j.proof = proof
	return nil
}
