// Package circom is the key family of circom and snarkjs. A key is a .zkey, and an
// input is a .wtns or a calculator's input.json. Package internal/circom has the file
// formats, and package stages/calculator runs a .wasm.
package circom

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/inputfile"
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
		Alternatives:  map[string]string{".zkey": ".arkzkey", ".wasm": ".graph"},
		PublicSize:    func(paths []string) int64 { return family.JSONValueSize * int64(circom.PublicSignals(paths[0])) },
		IsDevelopment: func(paths []string) bool { return circom.IsDevelopmentKey(paths[0]) },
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

func (k *key) Verifier() (family.Verifier, error) {
	key, err := circom.OpenKey(k.path)
	if err != nil {
		return nil, err
	}
	vk := key.VerifyingKey
	if warning := vk.Warning(); warning != "" {
		slog.Warn(warning, "key", k.path)
	}
	return func(proof, public []byte, _ string) error {
		claim, err := circom.ParseClaim(vk, public, proof)
		if err != nil {
			return err
		}
		return groth16.Verify(vk, claim.Public, claim.Proof)
	}, key.Close()
}

type key struct {
	family.Groth16
	path    string
	options calculator.Options

	mu          sync.Mutex
	calculators map[string]*compiled // by path
}

func (k *key) Open(ctx context.Context) error {
	key, err := inputfile.AwaitOpen(ctx, func() (*groth16.ProvingKey, error) { return circom.OpenKey(k.path) })
	return k.Opened(k.path, key, err)
}

func (k *key) Close() error {
	err := k.Groth16.Close()
	for _, c := range k.calculators {
		err = errors.Join(err, c.Close())
	}
	return err
}
