package circom

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/stages/calculator"
)

// Inspect knows circom's binary files by their magic, and snarkjs's JSON by its fields.
func (f Family) Inspect(ctx context.Context, file family.File) (*family.Description, error) {
	kind := inputfile.Describe(file.Head)
	if circom.IsArkworksKey(file.Head) {
		kind = inputfile.Key
	}
	switch kind {
	case inputfile.Wasm, inputfile.Graph:
		return f.inspectCalculator(ctx, file.Path)
	case inputfile.Key, inputfile.KeyChunk:
		return inspectKey(ctx, file)
	case inputfile.Constraints:
		cs, err := circom.ReadR1CS(file.Path)
		if err != nil {
			return nil, err
		}
		return family.Describe("circom constraint system", cs.Curve).
			Count("variables", cs.Variables).Count("public signals", cs.Public).Count("constraints", cs.A.Rows()), nil
	case inputfile.Witness:
		witness, err := circom.OpenWitness(file.Path)
		if err != nil {
			return nil, err
		}
		defer func() { _ = witness.Close() }()
		return family.Describe("circom witness", witness.Curve()).Count("variables", witness.Len()), nil
	case inputfile.OtherJSON:
		return inspectObject(file)
	case inputfile.List:
		signals, err := decodeJSON[[]onlyCounted](file)
		return family.Describe("JSON list", 0).Count("values", len(signals)), err
	}
	return nil, nil
}

func inspectKey(ctx context.Context, file family.File) (*family.Description, error) {
	key, err := circom.OpenKey(file.Path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = key.Close() }()
	d, err := family.DescribeKey(ctx, file, "circom proving key", key, nil)
	if err != nil || circom.IsArkworksKey(file.Head) { // which lists no contributions
		return d, err
	}
	contributions, err := circom.ReadContributions(file.Path, key.Curve)
	if err != nil {
		d.Notes = append(d.Notes, family.Note{Label: "contributions", Text: "unknown, because " + err.Error()}) // the key proves without them
		return d, nil
	}
	for i, text := range contributions {
		d.Notes = append(d.Notes, family.Note{Label: fmt.Sprint("contribution ", i+1), Text: text})
	}
	return d.Count("contributions", len(contributions)), nil
}

func (f Family) inspectCalculator(ctx context.Context, path string) (*family.Description, error) {
	c, err := calculator.Open(ctx, path, f.Calculator)
	if err != nil {
		return nil, err
	}
	info := c.Info()
	d := family.Describe("circom witness calculator", info.Curve).Count("variables", info.Variables).Count("input values", info.Inputs).
		Bytes("memory", "memory of a calculation", info.Working+int64(info.Variables)*arith.ScalarSize)
	traced := family.Note{Label: "traced", Text: "yes"}
	if why := c.Untraced(); why != nil {
		traced.Text = "no, so it runs on wazero: " + errors.Unwrap(why).Error()
	} else {
		d.Bytes("program", "memory of its program", info.Program)
	}
	d.Notes = append(d.Notes, traced)
	return d, c.Close()
}

// inspectObject goes by an object's fields, since a circuit's input may start
// like a proof or a key.
func inspectObject(file family.File) (*family.Description, error) {
	fields, err := decodeJSON[map[string]*onlyCounted](file)
	switch {
	case err != nil:
		return nil, err
	case fields["vk_alpha_1"] != nil || fields["vk_alfa_1"] != nil:
		vk, err := circom.ReadVerifyingKey(file.Path)
		if err != nil {
			return nil, err
		}
		return family.DescribeVerifyingKey("snarkjs verification key", vk), nil
	case fields["pi_a"] != nil || fields["protocol"] != nil && fields["curve"] != nil:
		return inspectProof(file.Path)
	case fields["proof"] != nil:
		if d, err := inspectProof(file.Path); err == nil { // or else it is an input with a signal of that name
			return d, nil
		}
	}
	return family.Describe("JSON object, such as a circuit's input", 0).Count("fields", len(fields)), nil
}

func inspectProof(path string) (*family.Description, error) {
	proof, err := circom.ReadProof(path, 0)
	return family.Describe("snarkjs proof", proof.A.Curve()), err
}

// onlyCounted takes the place of a JSON value, which may be secret.
type onlyCounted struct{}

func (*onlyCounted) UnmarshalJSON([]byte) error { return nil }

func decodeJSON[T []onlyCounted | map[string]*onlyCounted](file family.File) (value T, err error) {
	text, err := inputfile.ReadJSONFile(file.Path, "JSON")
	if err != nil {
		return value, &groth16.InputError{Path: file.Path, Err: err}
	}
	err = json.Unmarshal(text, &value)
	return value, err
}
