package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash"
	"io"
	"time"

	"github.com/consensys/gnark/backend"
	gnarkgroth16 "github.com/consensys/gnark/backend/groth16"
	gnarkwitness "github.com/consensys/gnark/backend/witness"
	"github.com/consensys/gnark/constraint"
	"github.com/consensys/gnark/constraint/solver"
	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/gnark"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/atomicfile"
	"github.com/provegraph/provegraph/internal/gnarkfile"
	"github.com/provegraph/provegraph/internal/gnarkview"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// gnarkProving is one run of gnark prove.
type gnarkProving struct {
	proving
	system, verifyingKey string
	raw                  bool
	newHash              func(groth16.Curve) (hash.Hash, error)
}

// gnarkInputs are the files of a run, which belong together.
type gnarkInputs struct {
	system  constraint.ConstraintSystem
	pk      gnarkgroth16.ProvingKey
	key     *groth16.ProvingKey // pk's view
	witness gnarkwitness.Witness
	options []backend.ProverOption
}

func (a *app) gnarkProveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prove circuit.r1cs proving.key verifying.key witness.bin proof.bin public.bin",
		Short: "Solve and prove a witness, and write the verified proof and its public witness",
		Long: `Solve and prove a witness, and write the verified proof and its public witness.

The files are those of gnark's WriteTo. The proving key may also come from
WriteRawTo or WriteDump, which load faster. The hints of gnark's standard library
are known.`,
		Args: usageArgs,
	}
	start, newHash := a.addProving(cmd), addHashToField(cmd)
	raw := cmd.Flags().Bool("raw", false, "write the proof uncompressed, as WriteRawTo does")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		silenceGnark()
		ctx, p, err := start()
		if err != nil {
			return err
		}
		p.key, p.witness, p.proof, p.public = args[1], args[3], args[4], args[5]
		return gnarkProving{p, args[0], args[2], *raw, newHash}.run(ctx)
	}
	return cmd
}

// run makes the cheap checks first, and starts the device last.
func (p gnarkProving) run(ctx context.Context) error {
	if _, err := p.config.Topology(nil); err != nil {
		return err
	}
	outputs := []string{p.proof, p.public}
	if p.trace != "" {
		outputs = append(outputs, p.trace)
	}
	if err := atomicfile.Check(outputs, append(p.alsoRead, p.system, p.key, p.verifyingKey, p.witness)...); err != nil {
		return badInput(err)
	}
	in, err := inputfile.Await(ctx, p.read)
	if err != nil {
		return err
	}
	session, err := p.startTracing(ctx, p.trace, p.timings)
	if err != nil {
		return err
	}
	defer func() { p.warn(session.Close()) }()

	start, settings := time.Now(), p.config.BackendOptions()
	settings.OneShot = in.key
	device, err := gpu.Open(settings)
	if errors.Is(err, gpu.ErrBadOptions) {
		return badInput(err)
	} else if err != nil {
		return err
	}
	defer func() { _ = device.Close() }() // and with it the key
	defer sampleCards(ctx, session, device)()
	prover, err := gnark.Open(gnark.Options{Config: p.config, Backend: device, TracerProvider: session.Provider()})
	if err != nil {
		return err
	}
	defer func() { _ = prover.Close() }()
	opening := time.Since(start)
	p.say("proving on %v", device)

	key, err := prover.LoadKey(ctx, in.system, in.pk)
	if err != nil {
		return err
	}
	loading := time.Since(start) - opening
	proof, err := prover.Prove(ctx, key, in.witness, in.options...)
	if err := cmp.Or(p.blame(err), ctx.Err()); err != nil {
		return err
	}
	if p.timings {
		p.warn(p.writeTimings(session, opening, loading))
	}
	return p.write(ctx, proof, in.witness)
}

func (p gnarkProving) read() (in gnarkInputs, err error) {
	vk, _, err := readGnarkVerifyingKey(p.verifyingKey)
	if err != nil {
		return in, err
	}
	if in.system, err = gnarkfile.ReadSystem(p.system); err != nil {
		return in, err
	}
	system, err := gnarkview.SystemOf(in.system)
	if err != nil {
		return in, err
	}
	shape := system.Shape()
	if in.witness, err = gnarkfile.ReadWitness(p.witness, shape.Curve, gnarkfile.Counts{Public: shape.Public, Secret: len(system.Secret)}); err != nil {
		return in, err
	}
	if in.pk, in.key, err = readGnarkKey(p.key, func(gnarkview.Key) gnarkview.Shape { return shape }); err != nil {
		return in, err
	}
	if err := gnarkview.CheckPair(in.key, len(shape.Commitments), vk); err != nil {
		return in, &groth16.InputError{Path: p.verifyingKey, Err: err}
	}
	h, err := p.newHash(shape.Curve)
	in.options = []backend.ProverOption{gnark.WithVerifyingKey(vk), backend.WithProverHashToFieldFunction(h)}
	if system.HasGKR() {
		// Its hints are gnark's own, and their panic is caught only on the stage's goroutine.
		in.options = append(in.options, backend.WithSolverOptions(solver.WithNbTasks(1)))
	}
	return in, badInput(err)
}

func readGnarkKey(path string, shape func(gnarkview.Key) gnarkview.Shape) (gnarkgroth16.ProvingKey, *groth16.ProvingKey, error) {
	pk, err := gnarkfile.ReadProvingKey(path)
	if err != nil {
		return nil, nil, err
	}
	view, _, err := gnarkview.KeyOf(pk)
	if err != nil {
		return nil, nil, err
	}
	key, err := view.Groth16(shape(view))
	if err != nil {
		return nil, nil, &groth16.InputError{Path: path, Err: err}
	}
	return pk, key, nil
}

// blame names the file at fault. The others have been checked by now.
func (p gnarkProving) blame(err error) error {
	if e, ok := errors.AsType[*gnark.SolverError](err); ok {
		return exitError{fmt.Errorf("%s: %w", p.witness, e), exitInvalid}
	}
	if e, ok := errors.AsType[*groth16.InputError](err); ok {
		return &groth16.InputError{Path: p.system, Err: e.Err}
	}
	if errors.Is(err, groth16.ErrInvalidProof) {
		return badInput(fmt.Errorf("%s: it gave an invalid proof of a good witness: it is damaged, or not the key of %s", p.key, p.system))
	}
	return err
}

func (p gnarkProving) write(ctx context.Context, proof gnarkgroth16.Proof, full gnarkwitness.Witness) error {
	public, err := full.Public()
	if err != nil {
		return err
	}
	file := func(path string, writeTo func(io.Writer) (int64, error)) atomicfile.File {
		return atomicfile.File{Path: path, Write: func(w io.Writer) error {
			_, err := writeTo(w)
			return err
		}}
	}
	writeProof := proof.WriteTo
	if p.raw {
		writeProof = proof.WriteRawTo
	}
	return atomicfile.Write(ctx, file(p.proof, writeProof), file(p.public, public.WriteTo))
}
