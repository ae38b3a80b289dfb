package cli

import "strings"

const needsSnarkjs = "this is a command of snarkjs's, and provegraph has none like it"

// inSnarkjs has what to do in place of snarkjs's commands, by their first words or their short names.
var inSnarkjs = map[string]string{
	"groth16":                      "in place of snarkjs's, use prove, fullprove or verify",
	"groth16 setup":                "use snarkjs for a key from a ceremony; provegraph's setup takes no .ptau, and makes a key for development only",
	"groth16 prove":                "in place of snarkjs's, use prove",
	"g16p":                         "in place of snarkjs's, use prove",
	"groth16 fullprove":            "in place of snarkjs's, use fullprove",
	"g16f":                         "in place of snarkjs's, use fullprove",
	"groth16 verify":               "in place of snarkjs's, use verify",
	"g16v":                         "in place of snarkjs's, use verify",
	"wtns calculate":               "in place of snarkjs's, use witness",
	"wc":                           "in place of snarkjs's, use witness",
	"wtns check":                   "in place of snarkjs's, use check",
	"wchk":                         "in place of snarkjs's, use check",
	"r1cs info":                    "in place of snarkjs's, use inspect",
	"zkey export verificationkey":  "in place of snarkjs's, use inspect with --export-vk",
	"zkey export soliditycalldata": "in place of snarkjs's, use calldata",
	"wtns":                         needsSnarkjs,
	"r1cs":                         needsSnarkjs,
	"zkey":                         needsSnarkjs,
	"powersoftau":                  needsSnarkjs,
	"plonk":                        needsSnarkjs,
	"fflonk":                       needsSnarkjs,
}

// adviceForSnarkjs returns "" unless the arguments start like a command of snarkjs's.
func adviceForSnarkjs(args []string) string {
	for words := min(len(args), 3); words > 0; words-- {
		if advice, ok := inSnarkjs[strings.Join(args[:words], " ")]; ok {
			return advice
		}
	}
	return ""
}
