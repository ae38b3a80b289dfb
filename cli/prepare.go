package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/filecoin"
	"github.com/provegraph/provegraph/gnark/files"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/prepared"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/circom"
	"github.com/provegraph/provegraph/internal/atomicfile"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/pipelines"
)

func (a *app) prepareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prepare KEY [CIRCUIT]",
		Short: "Derive points from a key that make its proofs faster",
		Long: `Derive points from a key that make its proofs faster, and write them beside it as
KEY.prepared. The commands that prove find that file by themselves. The proofs stay
the same, and none of the key's secrets is needed.

KEY is a .zkey, which gains more if CIRCUIT is its .r1cs; gnark's .pk, with its
constraint system; or one of Filecoin's .params under its official name. A run that is
interrupted goes on where it stopped.`,
		Args: cobra.RangeArgs(1, 2),
	}
	settings := addSettings(cmd)
	addForce(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		config, err := settings.load()
		if err != nil {
			return err
		}
		if inputfile.IsStream(args[0]) {
			return badInput(errors.New("the key must be a file, since the result is written beside it"))
		}
		if err := a.checkOutputs(cmd.Context(), []output{{prepared.PathOf(args[0]), preparedKind}}, args...); err != nil {
			return err
		}
		key, err := inputfile.AwaitOpen(cmd.Context(), func() (*groth16.ProvingKey, error) { return openWithCircuit(args) })
		if err != nil {
			return err
		}
		defer func() { _ = key.Close() }()
		return a.prepare(cmd.Context(), config, key, prepared.PathOf(args[0]))
	}
	return cmd
}

// openWithCircuit opens the key that the arguments of prepare name, with all the matrices that they give.
func openWithCircuit(args []string) (*groth16.ProvingKey, error) {
	if c, ok := filecoinCircuitOf(args[0]); ok {
		if len(args) > 1 {
			return nil, badInput(errors.New("the circuits of Filecoin's keys are built in, so give only the key"))
		}
		key, err := filecoin.OpenKey(c, args[0])
		if err != nil {
			return nil, err
		}
		return key.Groth16(), nil
	}
	if _, paths := familyOf(args[0], nil); len(paths) > 1 {
		return files.OpenWithMatrices(args[0], append(args, paths[1])[1])
	}
	key, err := circom.OpenKey(args[0])
	if err != nil || len(args) == 1 {
		return key, err
	}
	circuit, err := circom.ReadR1CS(args[1])
	if err == nil {
		if err = circuit.Complete(key); err == nil {
			return key, nil
		}
		err = &groth16.InputError{Path: args[1], Err: err}
	}
	return nil, errors.Join(err, key.Close())
}

func (a *app) prepare(ctx context.Context, config pipelines.Config, key *groth16.ProvingKey, path string) error {
	if key.MatrixC == nil && key.TiledC == nil && !prepared.Pays(key) {
		return badInput(errors.New("few of this circuit's wires are bits, so its proofs gain only if you give its .r1cs too"))
	}
	options := config.BackendOptions()
	options.Logger = newLogger(a.stderr)
	backend, err := gpu.Open(options)
	if err != nil {
		return err
	}
	defer func() { _ = backend.Close() }()
	work := path + ".work"
	if err := makeDirectory(work); err != nil {
		return err
	}
	a.say("preparing the key on %v", backend)
	report, done := a.progress("preparing the key")
	points, err := prepared.Make(ctx, backend.Base(), key, prepared.Options{Dir: work, Progress: report})
	if done(); err != nil {
		return fmt.Errorf("%w; the finished steps stay in %s for the next run", err, work)
	}
	err = atomicfile.Write(ctx, atomicfile.File{Path: path, Write: func(w io.Writer) error { return prepared.Write(ctx, w, key, points.Prepared) }})
	if err := errors.Join(err, points.Close()); err != nil {
		return err
	}
	a.say("wrote %s", path)
	return os.RemoveAll(work)
}
