// Package circom is the key family of circom and snarkjs. A key is a .zkey, and an
// input is a .wtns or a calculator's input.json. Package groth16/circom has the file
// formats, and package stages/calculator runs a .wasm.
package circom

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/circom"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/pipelines/family"
	"github.com/provegraph/provegraph/stages/calculator"
)

// Family implements [family.Family]. The zero value is usable.
type Family struct {
	// Calculator has the settings of a .wasm. Its Timeout also bounds a native calculator.
	Calculator calculator.Options
}

// Layout implements [family.Family].
func (Family) Layout() family.Layout {
	return family.Layout{
		Extensions: []string{".zkey"}, Calculator: ".wasm", NeedsCalculator: isJSON,
		Alternatives: map[string]string{".zkey": ".arkzkey", ".wasm": ".graph"},
	}
}

func isJSON(head []byte) (bool, error) {
	if kind := inputfile.Describe(head); kind == inputfile.Witness || kind == inputfile.List {
		return false, nil
	}
	text, _ := io.ReadAll(inputfile.Text(bytes.NewReader(head))) // a character may be cut in two
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return false, inputfile.WrongKind(head, inputfile.Witness+" or an input.json")
	}
	return true, nil
}

// Key implements [family.Family].
func (f Family) Key(paths ...string) family.Key {
	return &key{path: paths[0], options: f.Calculator, calculators: map[string]*compiled{}}
}

// Verifier implements [family.Verifying].
func (Family) Verifier(paths ...string) (family.Verifier, error) {
	key, err := circom.OpenKey(paths[0])
	if err != nil {
		return nil, err
	}
	vk := key.VerifyingKey
	return func(proof, public []byte, _ string) error {
		claim, err := circom.ParseClaim(vk, public, proof)
		if err != nil {
			return err
		}
		return groth16.Verify(vk, claim.Public, claim.Proof)
	}, key.Close()
}

type key struct {
	path    string
	options calculator.Options

	proving *groth16.ProvingKey
	loaded  *pipelines.Key

	mu          sync.Mutex
	calculators map[string]*compiled // by path
}

func (k *key) Open(ctx context.Context) (_ *groth16.ProvingKey, err error) {
	k.proving, err = inputfile.AwaitOpen(ctx, func() (*groth16.ProvingKey, error) { return circom.OpenKey(k.path) })
	return k.proving, err
}

func (k *key) Load(ctx context.Context, g *family.Graphs, progress gpu.Progress) (err error) {
	k.loaded, err = g.Standard.LoadProvingKey(ctx, k.proving, progress)
	return err
}

func (k *key) HostBytes() int64 { return gpu.VectorBytes(k.proving.Variables) + k.loaded.HostBytes() }

func (k *key) Close() (err error) {
	if k.loaded != nil {
		err = k.loaded.Close()
	}
	if k.proving != nil {
		err = errors.Join(err, k.proving.Close())
	}
	for _, c := range k.calculators {
		err = errors.Join(err, c.Close())
	}
	return err
}
