package filecoin

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/bellman"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/pipelines/family"
)

// Family is the [family.Family] of any bellman circuit. A key is a .params and a .density,
// and an input is an assignment as bellperson synthesizes it, which must come from a reader.
type Family struct{}

// Layout implements [family.Family].
func (Family) Layout() family.Layout {
	return family.Layout{Extensions: []string{".params", ".density"}}
}

// Key implements [family.Family].
func (Family) Key(paths ...string) family.Key {
	return &key{paramsPath: paths[0], densityPath: paths[1]}
}

type key struct {
	paramsPath, densityPath string

	params  *bellman.Params
	proving *groth16.ProvingKey
	loaded  *pipelines.Key
}

func (k *key) Open(context.Context) (_ *groth16.ProvingKey, err error) {
	if k.params, err = bellman.OpenParams(k.paramsPath); err != nil {
		return nil, err
	}
	density, err := readDensity(k.densityPath, k.params.Counts())
	if err != nil {
		return nil, &groth16.InputError{Path: k.densityPath, Err: inputfile.Cause(err)}
	}
	k.proving, err = k.params.Key(density)
	return k.proving, err
}

// readDensity reads the words of A's aux variables, B's inputs and B's aux variables.
func readDensity(path string, c bellman.Counts) (bellman.Density, error) {
	file, err := os.Open(path)
	if err != nil {
		return bellman.Density{}, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return bellman.Density{}, err
	}
	aux, inputs := (c.Aux+63)/64, (c.Inputs+63)/64
	words := make([]uint64, aux+inputs+aux)
	if info.Size() != 8*int64(len(words)) {
		return bellman.Density{}, fmt.Errorf("it has %d bytes, and the key's %d inputs and %d aux variables need %d", info.Size(), c.Inputs, c.Aux, 8*len(words))
	}
	err = binary.Read(file, binary.LittleEndian, words)
	return bellman.Density{AAux: words[:aux], BInput: words[aux : aux+inputs], BAux: words[aux+inputs:]}, err
}

func (k *key) Load(ctx context.Context, g *family.Graphs, progress gpu.Progress) (err error) {
	k.loaded, err = g.Standard.LoadProvingKey(ctx, k.proving, progress)
	return err
}

func (k *key) Read(_ context.Context, in family.Input) (family.Witness, error) {
	return assignment{k, in.Reader, in.Size}, nil
}

func (k *key) HostBytes() int64 {
	return gpu.VectorBytes(k.proving.Variables) + 2*gpu.VectorBytes(k.proving.Domain.Size()) + k.loaded.HostBytes()
}

func (k *key) Close() (err error) {
	if k.loaded != nil {
		err = k.loaded.Close()
	}
	if k.params != nil {
		err = errors.Join(err, k.params.Close())
	}
	return err
}
