package circom

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/provegraph/provegraph/curve"
)

// Calldata returns the arguments of a Solidity verifier's verifyProof, as `snarkjs zkey export soliditycalldata`
// prints them. The curve is the one that the proof is on. Errors are those of [ReadPublic] and [ReadProof].
func Calldata(publicPath, proofPath string) (string, error) {
	return calldata(jsonFile(publicPath), jsonFile(proofPath))
}

// CalldataOf is [Calldata] for two texts in memory.
func CalldataOf(public, proof []byte) (string, error) {
	return calldata(jsonText("the public signals", public), jsonText("the proof", proof))
}

func calldata(publicSource, proofSource jsonSource) (string, error) {
	proof, err := readProof(proofSource, 0)
	if err != nil {
		return "", err
	}
	public, err := readJSON(publicSource, publicKind, func(text []byte) ([]curve.Scalar, error) {
		return parsePublic(text, proof.A.Curve(), countElements(signalsIn(text)))
	})
	word := func(v *big.Int) string { return fmt.Sprintf(`"0x%064x"`, v) }
	coordinates := func(p curve.Point) (words []string) {
		for _, v := range groupOf(p.Curve(), curve.G1).Coordinates(p.Bytes()) {
			words = append(words, word(v))
		}
		return words
	}
	signals := make([]string, len(public))
	for i, v := range public {
		signals[i] = word(v.Big())
	}
	// The pairing precompile takes the imaginary part of a coordinate first.
	a, b, c := coordinates(proof.A), coordinates(proof.B), coordinates(proof.C)
	return fmt.Sprintf("[%s, %s],[[%s, %s],[%s, %s]],[%s, %s],[%s]", a[0], a[1], b[1], b[0], b[3], b[2], c[0], c[1], strings.Join(signals, ",")), err
}
