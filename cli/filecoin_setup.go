package cli

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/filecoin"
	"github.com/provegraph/provegraph/groth16/bellman"
	"github.com/provegraph/provegraph/internal/atomicfile"
	"github.com/provegraph/provegraph/internal/inputfile"
)

func (a *app) filecoinSetupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "setup",
		Short: "Make a key for development, under the official file names",
		Long: `Make a circuit's .params and .vk, for development only. The network rejects the
proofs of such a key, and the process that made it could forge them.

It never replaces a file. --params has no default here, so that a development key
does not land among the network's by accident.`,
		Args: usageArgs,
	}
	circuit, settings := addCircuit(cmd), addSettings(cmd)
	dir := cmd.Flags().String("params", "", "write the key into this `directory`, which is made if need be")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, errCircuit := circuit()
		config, errConfig := settings.load()
		if err := cmp.Or(errCircuit, errConfig); err != nil {
			return err
		}
		paths, err := newKeyPaths(c, *dir)
		if err != nil {
			return badInput(err)
		}
		key, err := inputfile.Await(cmd.Context(), func() (*filecoin.Key, error) { return filecoin.DevelopmentKey(c, rand.Text()), nil })
		if err != nil {
			return err
		}
		err = a.writeKey(cmd.Context(), config, key.Groth16(),
			atomicfile.File{Path: paths[0], New: true, Write: func(w io.Writer) error { return bellman.WriteParams(w, key.Groth16()) }},
			atomicfile.File{Path: paths[1], New: true, Write: func(w io.Writer) error { return bellman.WriteVerifyingKey(w, key.Groth16()) }})
		if errors.Is(err, fs.ErrExist) {
			return badInput(err)
		} else if err == nil {
			a.warnOfKey(key.Warning())
		}
		return err
	}
	return cmd
}

// newKeyPaths returns the paths of a .params and a .vk that can be written and do not exist.
func newKeyPaths(c filecoin.Circuit, dir string) (paths []string, _ error) {
	if dir == "" {
		return nil, errors.New("--params must name the directory to write the key into")
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, fmt.Errorf("cannot make the directory %s: %w", dir, inputfile.Cause(err))
	}
	for _, extension := range []string{".params", ".vk"} {
		path, _ := c.KeyPath(dir, extension)
		if _, err := os.Lstat(path); err == nil {
			return nil, fmt.Errorf("%s exists, and setup never replaces a file", path)
		}
		paths = append(paths, path)
	}
	return paths, atomicfile.Check(paths)
}
