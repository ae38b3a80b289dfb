package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"reflect"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/groth16/bellman"
	"github.com/provegraph/provegraph/internal/atomicfile"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/filecoin"
	"github.com/provegraph/provegraph/internal/filecoin/sector"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/pipelines"
)

func (a *app) filecoinSetupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "setup",
		Short: "Make a key for development, under the official file names",
		Long: `Make a circuit's .params and .vk, for development only. The network rejects the
proofs of such a key, and the process that made it could forge them.

It replaces only a development key. --params has no default here, so that such a
key does not land among the network's by accident.`,
		Args: usageArgs,
	}
	circuit := addCircuit(cmd)
	dir := cmd.Flags().String("params", "", "write the key into this `directory`, which is made if need be")
	addForce(cmd)
	return withSettings(cmd, func(ctx context.Context, config pipelines.Config, _ []string) error {
		c, err := circuit()
		if err != nil {
			return err
		}
		paths, err := a.newKeyPaths(ctx, c, *dir)
		if err != nil {
			return badInput(err)
		}
		// The key may take hours, in which a download can bring the network's.
		isNew := map[string]bool{}
		for _, path := range paths {
			_, err := os.Lstat(path)
			isNew[path] = err != nil
		}
		key, err := inputfile.Await(ctx, func() (*filecoin.Key, error) { return filecoin.DevelopmentKey(c, rand.Text()), nil })
		if err != nil {
			return err
		}
		err = a.writeKey(ctx, config, key.Groth16(),
			atomicfile.File{Path: paths[0], New: isNew[paths[0]], Write: func(w io.Writer) error { return bellman.WriteParams(w, key.Groth16()) }},
			atomicfile.File{Path: paths[1], New: isNew[paths[1]], Write: func(w io.Writer) error { return bellman.WriteVerifyingKey(w, key.Groth16()) }})
		if errors.Is(err, fs.ErrExist) {
			return badInput(err)
		} else if err == nil {
			a.warnOfKey(key.Warning())
		}
		return err
	})
}

// newKeyPaths returns the paths of a .params and a .vk that can be written.
func (a *app) newKeyPaths(ctx context.Context, c sector.Circuit, dir string) ([]string, error) {
	if dir == "" {
		return nil, errors.New("--params must name the directory to write the key into")
	}
	if err := makeDirectory(dir); err != nil {
		return nil, err
	}
	development := fileKind{"a development key", func(_ context.Context, f family.File) bool {
		vk, warning, err := filecoin.ReadVerifyingKey(c, dir)
		own, _ := bellman.ReadVerifyingKey(f.Path) // nil if it is no key
		return err == nil && warning != "" && reflect.DeepEqual(vk, own)
	}}
	params, _ := filecoin.KeyPath(c, dir, ".params")
	vk, _ := filecoin.KeyPath(c, dir, ".vk")
	return []string{params, vk}, a.checkOutputs(ctx, []output{{params, development}, {vk, development}})
}
