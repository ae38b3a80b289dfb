package circom

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/inputfile"
)

const protocolName, oldProtocolName = "groth16", "groth"

// What errors call snarkjs's files.
const (
	proofKind  inputfile.Kind = "a JSON proof"
	keyKind    inputfile.Kind = "a JSON verification key"
	publicKind inputfile.Kind = "a JSON list of public signals"
)

var curveNames = map[curve.Curve]string{curve.BN254: "bn128", curve.BLS12381: "bls12381"}

// object is a proof or a verifying key. A map, unlike a struct, matches names
// exactly, as snarkjs does.
type object map[string]json.RawMessage

// parseObject returns a Groth16 object that has the field telltale, and its
// curve, or 0 if it names none.
func parseObject(text []byte, kind inputfile.Kind, telltale string) (object, curve.Curve, error) {
	// Unmarshal's error may quote the file, which may be a secret input given by mistake.
	var o object
	if json.Unmarshal(text, &o) != nil || o == nil {
		return nil, 0, inputfile.WrongKind(text, kind)
	}
	if inner := o["proof"]; o[telltale] == nil && kind == proofKind && bytes.HasPrefix(inner, []byte("{")) {
		return parseObject(inner, kind, telltale) // libraries save a proof and its signals in one object
	}
	if o["vk_alpha_1"] == nil {
		o["vk_alpha_1"] = o["vk_alfa_1"] // as snarkjs spelt it before version 0.3
	}
	var protocol, name string
	for field, value := range map[string]*string{"protocol": &protocol, "curve": &name} {
		if o[field] != nil && json.Unmarshal(o[field], value) != nil {
			return nil, 0, errors.New(`its "protocol" and "curve" must be strings`)
		}
	}
	switch {
	case protocol != "" && protocol != protocolName && protocol != oldProtocolName:
		return nil, 0, fmt.Errorf("it is for the protocol %.20q, not %s", protocol, protocolName)
	case o[telltale] == nil:
		return nil, 0, fmt.Errorf("it is not %s: it has no %q", kind, telltale)
	case name == "":
		return o, 0, nil
	}
	c, err := curve.Parse(name)
	return o, c, err
}

// ReadProof reads a proof.json for a key on curve c, or if that is 0 on whichever it is on. The file
// need not name its curve, as rapidsnark's do not. A point outside its group gives
// [groth16.ErrInvalidProof].
func ReadProof(path string, c curve.Curve) (groth16.Proof, error) {
	return readProof(jsonFile(path), c)
}

func readProof(source jsonSource, c curve.Curve) (groth16.Proof, error) {
	return readJSON(source, proofKind, func(text []byte) (groth16.Proof, error) { return parseProof(text, c) })
}

func parseProof(text []byte, c curve.Curve) (groth16.Proof, error) {
	o, named, err := parseObject(text, proofKind, "pi_a")
	if err != nil {
		return groth16.Proof{}, err
	}
	c = cmp.Or(c, named)
	if c == 0 {
		return parseOnAnyCurve(text)
	}
	if named != 0 && named != c {
		return groth16.Proof{}, fmt.Errorf("the proof is for %v but the key is for %v", named, c)
	}
	point := func(name string, g curve.Group) curve.Point {
		p, pointErr := parsePoint(c, g, name, o[name])
		if pointErr == nil {
			if invalid := p.Validate(); invalid != nil {
				pointErr = fmt.Errorf("%s: %w", name, rangeError{invalid})
			}
		}
		err = cmp.Or(err, pointErr)
		return p
	}
	proof := groth16.Proof{A: point("pi_a", curve.G1), B: point("pi_b", curve.G2), C: point("pi_c", curve.G1)}
	return proof, err
}

// parseOnAnyCurve goes backwards, so that a proof that is on no curve gets the error of circom's default.
func parseOnAnyCurve(text []byte) (proof groth16.Proof, err error) {
	for _, c := range slices.Backward(curve.All()) {
		if proof, err = parseProof(text, c); err == nil {
			break
		}
	}
	return proof, err
}

// WriteProof writes a proof.json as snarkjs does.
func WriteProof(w io.Writer, proof groth16.Proof) error {
	return writeJSON(w, struct {
		A        []string   `json:"pi_a"`
		B        [][]string `json:"pi_b"`
		C        []string   `json:"pi_c"`
		Protocol string     `json:"protocol"`
		Curve    string     `json:"curve"`
	}{formatG1(proof.A), formatG2(proof.B), formatG1(proof.C), protocolName, curveNames[proof.A.Curve()]})
}

// ReadPublic reads a public.json, which must have as many signals as vk
// expects. A signal outside the scalar field gives [groth16.ErrInvalidProof].
func ReadPublic(path string, vk *groth16.VerifyingKey) ([]curve.Scalar, error) {
	return readPublic(jsonFile(path), vk)
}

func readPublic(source jsonSource, vk *groth16.VerifyingKey) ([]curve.Scalar, error) {
	return readJSON(source, publicKind, func(text []byte) ([]curve.Scalar, error) {
		return parsePublic(text, vk.Curve, vk.IC.Len()-1)
	})
}

// signalsIn returns the list of public signals from an object that holds a proof too, or else the text.
func signalsIn(text []byte) []byte {
	var o object
	if jsontext.Value(text).Kind() == '[' || json.Unmarshal(text, &o) != nil {
		return text
	}
	for _, name := range []string{"publicSignals", "public_signals", "pub_signals"} {
		if o[name] != nil {
			return o[name]
		}
	}
	return text
}

type countError struct{ has, want int }

func (e countError) Error() string {
	return fmt.Sprintf("it has %d public signals but the key expects %d", e.has, e.want)
}

func parsePublic(text []byte, c curve.Curve, want int) ([]curve.Scalar, error) {
	if want == 0 && jsontext.Value(text).Kind() == 'n' { // rapidsnark writes null for a circuit without public signals
		return nil, nil
	}
	text = signalsIn(text)
	if jsontext.Value(text).Kind() != '[' {
		return nil, inputfile.WrongKind(text, publicKind)
	}
	if count := countElements(text); count != want {
		return nil, countError{count, want}
	}
	public, r := make([]curve.Scalar, want), c.Modulus()
	for i, raw := range elements(text) {
		v, err := parseInteger(raw)
		if err == nil && v.Cmp(r) >= 0 {
			err = rangeError{fmt.Errorf("it is outside the scalar field of %v", c)}
		}
		if err != nil {
			return nil, fmt.Errorf("signal %d: %w", i+1, err)
		}
		public[i] = c.ScalarFromBig(v)
	}
	return public, nil
}

// WritePublic writes the public signals, without the constant one, as a
// public.json.
func WritePublic(w io.Writer, public []curve.Scalar) error {
	signals := make([]string, len(public))
	for i, v := range public {
		signals[i] = v.Big().String()
	}
	return writeJSON(w, signals)
}
