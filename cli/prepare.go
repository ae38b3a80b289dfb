package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/atomicfile"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/filecoin"
	"github.com/provegraph/provegraph/internal/gnark/files"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/internal/prepared"
	"github.com/provegraph/provegraph/pipelines"
)

func (a *app) prepareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prepare KEY [CIRCUIT [VERIFYING_KEY]]",
		Short: "Derive points from a key that make its proofs faster",
		Long: `Derive points from a key that make its proofs faster, and write them beside it as
KEY.prepared. The commands that prove find that file by themselves. The proofs stay
the same, and none of the key's secrets is needed.

KEY is a .zkey, which gains more if CIRCUIT is its .r1cs; gnark's .pk, with its
constraint system and verifying key, which are by default the .r1cs and .vk beside it;
or one of Filecoin's .params under its official name. The circuit and the result are
checked against the key. A run that is interrupted goes on where it stopped.`,
		Args: cobra.RangeArgs(1, 3),
	}
	addForce(cmd)
	return withSettings(cmd, func(ctx context.Context, config pipelines.Config, args []string) error {
		if inputfile.IsStream(args[0]) {
			return badInput(errors.New("the key must be a file, since the result is written beside it"))
		}
		if err := a.checkOutputs(ctx, []output{{prepared.PathOf(args[0]), preparedKind}}, args...); err != nil {
			return err
		}
		key, err := inputfile.AwaitOpen(ctx, func() (preparable, error) { return openWithCircuit(ctx, args) })
		if err != nil {
			return err
		}
		defer func() { _ = key.Close() }()
		return a.prepare(ctx, config, key, prepared.PathOf(args[0]))
	})
}

// preparable is a key with all the matrices that the arguments of prepare give.
type preparable struct {
	*groth16.ProvingKey
	// circuit is the file that some of them came from, or empty. vk serves to check it.
	circuit string
	vk      *groth16.VerifyingKey
}

func openWithCircuit(ctx context.Context, args []string) (preparable, error) {
	if c, ok := filecoinCircuitOf(args[0]); ok {
		if len(args) > 1 {
			return preparable{}, badInput(errors.New("the circuits of Filecoin's keys are built in, so give only the key"))
		}
		key, err := filecoin.OpenKey(c, args[0])
		if err != nil {
			return preparable{}, err
		}
		return preparable{ProvingKey: key.Groth16()}, nil
	}
	if _, paths := familyOf(args[0], nil); len(paths) > 1 {
		copy(paths, args)
		key, vk, err := files.OpenWithMatrices(ctx, paths[0], paths[1], paths[2])
		return preparable{key, paths[1], vk}, err
	}
	if len(args) > 2 {
		return preparable{}, badInput(errors.New("only gnark's .pk takes a verifying key"))
	}
	key, err := circom.OpenKey(args[0])
	if err != nil || len(args) == 1 {
		return preparable{ProvingKey: key}, err
	}
	circuit, err := circom.ReadR1CS(args[1])
	if err == nil {
		if err = circuit.Complete(key); err == nil {
			return preparable{key, args[1], key.VerifyingKey}, nil
		}
		err = &groth16.InputError{Path: args[1], Err: err}
	}
	return preparable{}, errors.Join(err, key.Close())
}

func (a *app) prepare(ctx context.Context, config pipelines.Config, opened preparable, path string) error {
	key := opened.ProvingKey
	if key.MatrixC == nil && key.TiledC == nil && !prepared.Pays(key) {
		return badInput(errors.New("few of this circuit's wires are bits, so its proofs gain only if you give its .r1cs too"))
	}
	options := config.BackendOptions()
	options.Logger = newLogger(a.stderr)
	backend, err := device.Open(options)
	if err != nil {
		return err
	}
	defer func() { _ = backend.Close() }()
	if opened.circuit != "" {
		if err := prepared.CheckCircuit(ctx, backend, key, opened.vk); errors.Is(err, prepared.ErrOtherCircuit) {
			return &groth16.InputError{Path: opened.circuit, Err: err}
		} else if err != nil {
			return err
		}
	}
	work := path + ".work"
	if err := makeDirectory(work); err != nil {
		return err
	}
	a.say("preparing the key on %v", backend)
	report, done := a.progress("preparing the key")
	points, err := prepared.Make(ctx, backend, key, prepared.Options{Dir: work, Progress: report})
	done()
	if err != nil {
		return fmt.Errorf("%w; any finished steps stay in %s for the next run", err, work)
	}
	err = atomicfile.Write(ctx, atomicfile.File{Path: path, Write: func(w io.Writer) error { return prepared.Write(ctx, w, key, points.Sources) }})
	if err := errors.Join(err, points.Close()); err != nil {
		return err
	}
	a.say("wrote %s", path)
	return os.RemoveAll(work)
}
