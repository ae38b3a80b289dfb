package cli

import (
	"fmt"
	"strings"
)

const needsSnarkjs = "this is a command of snarkjs's, and provegraph has none like it"

// inSnarkjs has what to do in place of snarkjs's commands, by their first words or their short names.
var inSnarkjs = map[string]string{
	"groth16":                          "in place of snarkjs's, use prove, fullprove or verify",
	"groth16 setup":                    "in place of snarkjs's, use zkey new",
	"g16s":                             "in place of snarkjs's, use zkey new",
	"zkn":                              "in place of snarkjs's, use zkey new",
	"zkc":                              "in place of snarkjs's, use zkey contribute",
	"zkb":                              "in place of snarkjs's, use zkey beacon",
	"zkv":                              "in place of snarkjs's, use zkey verify",
	"zkev":                             "in place of snarkjs's, use zkey export verificationkey",
	"zkesv":                            "in place of snarkjs's, use zkey export solidityverifier",
	"zkesc":                            "in place of snarkjs's, use calldata",
	"ptn":                              "in place of snarkjs's, use powersoftau new",
	"ptc":                              "in place of snarkjs's, use powersoftau contribute",
	"ptb":                              "in place of snarkjs's, use powersoftau beacon",
	"pt2":                              "in place of snarkjs's, use powersoftau prepare phase2",
	"ptv":                              "in place of snarkjs's, use powersoftau verify",
	"groth16 prove":                    "in place of snarkjs's, use prove",
	"g16p":                             "in place of snarkjs's, use prove",
	"groth16 fullprove":                "in place of snarkjs's, use fullprove",
	"g16f":                             "in place of snarkjs's, use fullprove",
	"groth16 verify":                   "in place of snarkjs's, use verify",
	"g16v":                             "in place of snarkjs's, use verify",
	"wtns calculate":                   "in place of snarkjs's, use witness",
	"wc":                               "in place of snarkjs's, use witness",
	"wtns check":                       "in place of snarkjs's, use check",
	"wchk":                             "in place of snarkjs's, use check",
	"r1cs info":                        "in place of snarkjs's, use inspect",
	"zkey verify init":                 "in place of snarkjs's, use zkey verify with the circuit's .r1cs",
	"zkey export soliditycalldata":     "in place of snarkjs's, use calldata",
	"wtns":                             needsSnarkjs,
	"r1cs":                             needsSnarkjs,
	"powersoftau export challenge":     needsSnarkjs,
	"powersoftau export json":          needsSnarkjs,
	"powersoftau challenge contribute": needsSnarkjs,
	"powersoftau import response":      needsSnarkjs,
	"powersoftau convert":              needsSnarkjs,
	"powersoftau truncate":             needsSnarkjs,
	"zkey export bellman":              needsSnarkjs,
	"zkey export json":                 needsSnarkjs,
	"zkey bellman contribute":          needsSnarkjs,
	"zkey import bellman":              needsSnarkjs,
	"ptec":                             needsSnarkjs,
	"ptej":                             needsSnarkjs,
	"ptcc":                             needsSnarkjs,
	"ptir":                             needsSnarkjs,
	"ptcv":                             needsSnarkjs,
	"ptt":                              needsSnarkjs,
	"zkeb":                             needsSnarkjs,
	"zkej":                             needsSnarkjs,
	"zkbc":                             needsSnarkjs,
	"zkib":                             needsSnarkjs,
	"zkvi":                             needsSnarkjs,
	"plonk":                            needsSnarkjs,
	"fflonk":                           needsSnarkjs,
}

// adviceForSnarkjs returns nil unless the arguments start like a command of snarkjs's that provegraph lacks.
func adviceForSnarkjs(args []string) error {
	for words := min(len(args), 3); words > 0; words-- {
		name := strings.Join(args[:words], " ")
		if advice, ok := inSnarkjs[name]; ok {
			return fmt.Errorf("unknown command %q: %s", name, advice)
		}
	}
	return nil
}
