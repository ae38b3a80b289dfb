package cli

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/atomicfile"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/pipelines"
)

func (a *app) setupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "setup circuit.r1cs circuit.zkey verification_key.json",
		Short: "Make a key for development, or with a .ptau start a circuit's ceremony",
		Long: `Make a proving key and its verification key, for development only.

This one process draws all of the key's secrets, and whoever knows them can
forge proofs. A key for production comes from a ceremony with many parties.

With snarkjs's arguments, circuit.r1cs powers.ptau circuit.zkey, it is the same as
zkey new, which starts such a ceremony.`,
		Args: usageArgs,
	}
	addForce(cmd)
	return withSettings(cmd, func(ctx context.Context, config pipelines.Config, args []string) error {
		if isCeremony(ctx, args[1]) {
			return a.takeStep(ctx, cmd, config, "", newKey, args)
		}
		if at := slices.IndexFunc(args, func(path string) bool { return isCeremony(ctx, path) }); at >= 0 {
			return badInput(fmt.Errorf("%s is %s, which goes second: setup circuit.r1cs powers.ptau circuit.zkey", args[at], inputfile.Ceremony))
		}
		outputs := []output{{args[1], developmentKeyKind}, {args[2], sameKey("the verification key of the .zkey that is replaced", verifyingKeyOf(args[1]))}}
		if err := a.checkOutputs(ctx, outputs, args[0]); err != nil {
			return err
		}
		return a.setup(ctx, config, args[0], args[1], args[2])
	})
}

func isCeremony(ctx context.Context, path string) bool {
	return strings.EqualFold(filepath.Ext(path), ".ptau") || described(inputfile.Ceremony).matches(ctx, path)
}

// verifyingKeyOf returns that of a development key, or nil for any other path.
func verifyingKeyOf(path string) *groth16.VerifyingKey {
	if !hasContents(path) || !circom.IsDevelopmentKey(path) {
		return nil
	}
	key, err := circom.OpenKey(path)
	if err != nil {
		return nil
	}
	_ = key.Close() // it was only read
	return key.VerifyingKey
}

func (a *app) setup(ctx context.Context, config pipelines.Config, circuitPath, keyPath, verifyingKeyPath string) error {
	key, err := inputfile.AwaitOpen(ctx, func() (*groth16.ProvingKey, error) {
		circuit, err := circom.ReadR1CS(circuitPath)
		if err != nil {
			return nil, err
		}
		key, err := circom.Setup(circuit)
		if err != nil {
			return nil, &groth16.InputError{Path: circuitPath, Err: err}
		}
		return key, nil
	})
	if err != nil {
		return err
	}
	err = a.writeKey(ctx, config, key,
		atomicfile.File{Path: keyPath, Write: func(w io.Writer) error { return circom.WriteKey(w, key) }},
		atomicfile.File{Path: verifyingKeyPath, Write: func(w io.Writer) error { return circom.WriteVerifyingKey(w, key.VerifyingKey) }})
	if err == nil {
		a.warnOfKey(key.VerifyingKey.Warning())
	}
	return err
}
