package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// inPlaceOfSnarkjs has, for each of our commands, the first words or the short names of those of snarkjs that it replaces.
var inPlaceOfSnarkjs = map[string][]string{
	"prove, fullprove or verify":           {"groth16"},
	"zkey new":                             {"groth16 setup", "g16s", "zkn"},
	"zkey contribute":                      {"zkc"},
	"zkey beacon":                          {"zkb"},
	"zkey verify":                          {"zkv"},
	"zkey export verificationkey":          {"zkev"},
	"zkey export solidityverifier":         {"zkesv"},
	"calldata":                             {"zkesc", "zkey export soliditycalldata"},
	"powersoftau new":                      {"ptn"},
	"powersoftau contribute":               {"ptc"},
	"powersoftau beacon":                   {"ptb"},
	"powersoftau prepare phase2":           {"pt2"},
	"powersoftau verify":                   {"ptv"},
	"prove":                                {"groth16 prove", "g16p"},
	"fullprove":                            {"groth16 fullprove", "g16f"},
	"verify":                               {"groth16 verify", "g16v"},
	"witness":                              {"wtns calculate", "wc"},
	"check":                                {"wtns check", "wchk"},
	"inspect":                              {"r1cs info"},
	"zkey verify with the circuit's .r1cs": {"zkey verify init"},
}

var onlyInSnarkjs = []string{
	"wtns", "r1cs", "plonk", "fflonk",
	"powersoftau export challenge", "powersoftau export json", "powersoftau challenge contribute",
	"powersoftau import response", "powersoftau convert", "powersoftau truncate",
	"zkey export bellman", "zkey export json", "zkey bellman contribute", "zkey import bellman",
	"ptec", "ptej", "ptcc", "ptir", "ptcv", "ptt", "zkeb", "zkej", "zkbc", "zkib", "zkvi",
}

// adviceForSnarkjs returns nil unless the arguments start like a command of snarkjs's that provegraph lacks.
func adviceForSnarkjs(args []string) error {
	for words := min(len(args), 3); words > 0; words-- {
		name := strings.Join(args[:words], " ")
		if slices.Contains(onlyInSnarkjs, name) {
			return fmt.Errorf("unknown command %q: this is a command of snarkjs's, and provegraph has none like it", name)
		}
		for ours, theirs := range inPlaceOfSnarkjs {
			if slices.Contains(theirs, name) {
				return fmt.Errorf("unknown command %q: in place of snarkjs's, use %s", name, ours)
			}
		}
	}
	return nil
}

// withDefaults completes the arguments with those that the usage line has in brackets, which are snarkjs's default names.
func withDefaults(cmd *cobra.Command, args []string) []string {
	names := strings.Fields(cmd.Use)[1:]
	for len(args) < len(names) && strings.HasPrefix(names[len(args)], "[") {
		args = append(slices.Clip(args), strings.Trim(names[len(args)], "[]"))
	}
	return args
}

func defaultArgs(cmd *cobra.Command, args []string) error {
	return usageArgs(cmd, withDefaults(cmd, args))
}

// addVerbose accepts the flag that snarkjs's tutorial gives to most commands.
func addVerbose(cmd *cobra.Command) {
	cmd.Flags().BoolP("verbose", "v", false, "")
	cmd.Flags().Lookup("verbose").Hidden = true
}
