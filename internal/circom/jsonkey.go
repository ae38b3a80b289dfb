package circom

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
)

// ReadVerifyingKey reads and validates a verification_key.json. Like snarkjs it
// ignores vk_alphabeta_12, which follows from the other fields.
func ReadVerifyingKey(path string) (*groth16.VerifyingKey, error) {
	return readJSON(jsonFile(path), keyKind, ParseVerifyingKey)
}

// ParseVerifyingKey is [ReadVerifyingKey] for text in UTF-8.
func ParseVerifyingKey(text []byte) (*groth16.VerifyingKey, error) {
	o, c, err := parseObject(text, keyKind, "vk_alpha_1")
	if err != nil {
		return nil, err
	}
	if c == 0 {
		c = curve.BN254 // the only curve of the tools that name none
	}
	point := func(name string, g curve.Group) curve.Point {
		p, pointErr := parsePoint(c, g, name, o[name])
		err = cmp.Or(err, pointErr)
		return p
	}
	vk := &groth16.VerifyingKey{
		Curve: c, Alpha1: point("vk_alpha_1", curve.G1),
		Beta2: point("vk_beta_2", curve.G2), Gamma2: point("vk_gamma_2", curve.G2), Delta2: point("vk_delta_2", curve.G2),
		IC: curve.Points{Curve: c, Group: curve.G1},
	}
	if err != nil {
		return nil, err
	}
	if !bytes.HasPrefix(o["IC"], []byte("[")) {
		return nil, errors.New(`it has no list "IC"`)
	}
	for i, raw := range elements(o["IC"]) {
		p, err := parsePoint(c, curve.G1, fmt.Sprintf("IC[%d]", i), raw)
		if err != nil {
			return nil, err
		}
		vk.IC.Data = append(vk.IC.Data, p.Bytes()...)
	}
	if raw := o["nPublic"]; raw != nil {
		n, err := parseInteger(raw)
		if err != nil {
			return nil, fmt.Errorf("nPublic: %w", err)
		}
		if !n.IsInt64() || n.Int64() != int64(vk.IC.Len()-1) {
			return nil, fmt.Errorf("nPublic is %v but IC has points for %d public signals", n, vk.IC.Len()-1)
		}
	}
	vk.Development = isDevelopment(vk, nil)
	return vk, vk.Validate()
}

// WriteVerifyingKey writes a verification_key.json as snarkjs does.
func WriteVerifyingKey(w io.Writer, vk *groth16.VerifyingKey) error {
	ic := make([][]string, vk.IC.Len())
	for i := range ic {
		ic[i] = formatG1(vk.IC.At(i))
	}
	alphaBeta := decimals(vk.Curve, arith.ID(vk.Curve).Pairing().Product(vk.Alpha1.Bytes(), vk.Beta2.Bytes()))
	return writeJSON(w, struct {
		Protocol  string       `json:"protocol"`
		Curve     string       `json:"curve"`
		Public    int          `json:"nPublic"`
		Alpha     []string     `json:"vk_alpha_1"`
		Beta      [][]string   `json:"vk_beta_2"`
		Gamma     [][]string   `json:"vk_gamma_2"`
		Delta     [][]string   `json:"vk_delta_2"`
		AlphaBeta [][][]string `json:"vk_alphabeta_12"`
		IC        [][]string   `json:"IC"`
	}{
		protocolName, curveNames[vk.Curve], len(ic) - 1,
		formatG1(vk.Alpha1), formatG2(vk.Beta2), formatG2(vk.Gamma2), formatG2(vk.Delta2), chunks(chunks(alphaBeta, 2), 3), ic,
	})
}
