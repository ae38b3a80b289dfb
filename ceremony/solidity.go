package ceremony

import (
	"cmp"
	_ "embed"
	"fmt"
	"io"
	"slices"
	"text/template"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/circom"
)

//go:embed verifier.sol.tmpl
var verifierText string

const wordSize = 32

// word is a constant with its place in the EVM's memory.
type word struct{ Offset, Value string }

// words lays out points, as the precompiles take them, from an offset on.
func words(offset int, points ...curve.Point) (list []word) {
	for value := range slices.Chunk(circom.Hashed(points...), wordSize) {
		list = append(list, word{fmt.Sprintf("%#x", offset+len(list)*wordSize), fmt.Sprintf("%#x", value)})
	}
	return list
}

// WriteSolidityVerifier writes a contract, Groth16Verifier, whose verifyProof has the arguments of snarkjs's. The key
// must be on BN254, and pass [groth16.VerifyingKey.CheckSound].
func WriteSolidityVerifier(w io.Writer, vk *groth16.VerifyingKey) error {
	if vk.Curve != curve.BN254 {
		return &groth16.InputError{Err: fmt.Errorf("the key is on %v, and verifyProof's words hold only the coordinates of %v", vk.Curve, curve.BN254)}
	}
	if err := cmp.Or(vk.Validate(), vk.CheckSound()); err != nil {
		return err
	}
	type signal struct {
		Offset string
		X, Y   string
	}
	var signals []signal
	for i := 1; i < vk.IC.Len(); i++ {
		point := words(0, vk.IC.At(i))
		signals = append(signals, signal{fmt.Sprintf("%#x", (i-1)*wordSize), point[0].Value, point[1].Value})
	}
	return template.Must(template.New("").Parse(verifierText)).Execute(w, struct {
		Warning, Order        string
		Signals               []signal
		Constant, Gamma, Rest []word
	}{
		vk.Warning(), fmt.Sprintf("%#x", vk.Curve.Modulus()), signals,
		words(0, vk.IC.At(0)), words(0x40, vk.Gamma2.Neg()), words(0x1c0, vk.Delta2.Neg(), vk.Alpha1, vk.Beta2.Neg()),
	})
}
