package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/circom"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/stages/calculator"
)

func inspectCircom(ctx context.Context, file inspected) (*description, error) {
	if bytes.HasPrefix(file.head, []byte("\x00asm")) {
		return inspectCalculator(ctx, file.path)
	}
	switch inputfile.Describe(file.head) {
	case inputfile.Key:
		key, err := circom.OpenKey(file.path)
		if err != nil {
			return nil, err
		}
		defer func() { _ = key.Close() }()
		return describeKey("circom proving key", key)
	case inputfile.Constraints:
		cs, err := circom.ReadR1CS(file.path)
		if err != nil {
			return nil, err
		}
		return describedAs("circom constraint system").curve(cs.Curve).
			count("variables", cs.Variables).count("public signals", cs.Public).count("constraints", cs.A.Rows()), nil
	case inputfile.Witness:
		witness, err := circom.OpenWitness(file.path)
		if err != nil {
			return nil, err
		}
		defer func() { _ = witness.Close() }()
		return describedAs("circom witness").curve(witness.Curve()).count("variables", witness.Len()), nil
	case inputfile.VerifyingKey, inputfile.Proof, inputfile.OtherJSON:
		return inspectObject(file)
	case inputfile.Public:
		signals, err := decodeJSON[[]onlyCounted](file)
		return describedAs("JSON list, such as of public signals").count("values", len(signals)), err
	}
	return nil, nil
}

func inspectCalculator(ctx context.Context, path string) (*description, error) {
	c, err := calculator.Open(ctx, path, calculator.Options{CacheDir: calculatorCache()})
	if err != nil {
		return nil, err
	}
	info := c.Info()
	return describedAs("circom witness calculator").curve(info.Curve).count("variables", info.Variables).
		count("input values", info.Inputs).bytes("memory", "memory of a calculation", info.Memory), c.Close()
}

// inspectObject goes by an object's fields, since a circuit's input may start
// like a proof or a key.
func inspectObject(file inspected) (*description, error) {
	fields, err := decodeJSON[map[string]*onlyCounted](file)
	switch {
	case err != nil:
		return nil, err
	case fields["vk_alpha_1"] != nil:
		vk, err := circom.ReadVerifyingKey(file.path)
		if err != nil {
			return nil, err
		}
		return describeVerifyingKey("snarkjs verification key", vk), nil
	case fields["pi_a"] != nil || fields["protocol"] != nil && fields["curve"] != nil:
		proof, err := circom.ReadProof(file.path, groth16.BLS12381)
		if err != nil {
			var bn254Err error
			// Of two errors, a point outside its group comes from the curve that the file names.
			if proof, bn254Err = circom.ReadProof(file.path, groth16.BN254); bn254Err == nil || !errors.Is(err, groth16.ErrInvalidProof) {
				err = bn254Err
			}
		}
		if err != nil {
			return nil, err
		}
		return describedAs("snarkjs proof").curve(proof.A.Curve()), nil
	}
	return describedAs("JSON object, such as a circuit's input").count("fields", len(fields)), nil
}

// onlyCounted takes the place of a JSON value, which may be secret.
type onlyCounted struct{}

func (*onlyCounted) UnmarshalJSON([]byte) error { return nil }

func decodeJSON[T []onlyCounted | map[string]*onlyCounted](file inspected) (value T, err error) {
	f, size, err := inputfile.Open(file.path)
	if err != nil {
		return value, &groth16.InputError{Path: file.path, Err: err}
	}
	defer func() { _ = f.Close() }()
	text, err := inputfile.ReadJSON(f, size, "JSON")
	if err != nil {
		return value, &groth16.InputError{Path: file.path, Err: err}
	}
	err = json.Unmarshal(text, &value)
	return value, err
}
