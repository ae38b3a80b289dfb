package filecoin

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/provegraph/provegraph/groth16/bellman"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/family"
)

// Family is the [family.Family] of any bellman circuit. A key is a .params and a .density,
// and an input is an assignment as bellperson synthesizes it, which must come from a reader.
type Family struct{}

// Layout implements [family.Family].
func (Family) Layout() family.Layout {
	return family.Layout{Extensions: []string{".params", ".density"}, PublicSize: publicSize}
}

func publicSize(paths []string) int64 {
	vk, err := bellman.ReadVerifyingKey(paths[0])
	if err != nil {
		return 0
	}
	return family.JSONValueSize * int64(vk.IC.Len())
}

// Key implements [family.Family].
func (Family) Key(paths ...string) family.Key {
	return &key{paramsPath: paths[0], densityPath: paths[1]}
}

type key struct {
	family.Groth16
	paramsPath, densityPath string
	params                  *bellman.Params
}

func (k *key) Open(context.Context) (err error) {
	if k.params, err = bellman.OpenParams(k.paramsPath); err != nil {
		return err
	}
	density, err := binfile.Stream(k.densityPath, k.readDensity)
	if err != nil {
		return err
	}
	key, err := k.params.Key(density)
	return k.Opened(k.paramsPath, key, err)
}

// readDensity reads the words of A's aux variables, B's inputs and B's aux variables.
func (k *key) readDensity(file io.Reader, size int64) (bellman.Density, error) {
	c := k.params.Counts()
	aux, inputs := (c.Aux+63)/64, (c.Inputs+63)/64
	words := make([]uint64, aux+inputs+aux)
	if size != 8*int64(len(words)) {
		return bellman.Density{}, fmt.Errorf("it has %d bytes, and the key's %d inputs and %d aux variables need %d", size, c.Inputs, c.Aux, 8*len(words))
	}
	err := binary.Read(file, binary.LittleEndian, words)
	return bellman.Density{AAux: words[:aux], BInput: words[aux : aux+inputs], BAux: words[aux+inputs:]}, err
}

func (k *key) Read(_ context.Context, in family.Input) (family.Witness, error) {
	return assignment{k, in.Reader, in.Size}, nil
}

func (k *key) Close() error {
	err := k.Groth16.Close()
	if k.params != nil {
		err = errors.Join(err, k.params.Close())
	}
	return err
}
