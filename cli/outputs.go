package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/provegraph/provegraph/filecoin"
	"github.com/provegraph/provegraph/gnark/files"
	"github.com/provegraph/provegraph/groth16/circom"
	"github.com/provegraph/provegraph/internal/atomicfile"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/pipelines/family"
)

// output is a file that a command will write. It needs a kind only if that is a valuable one.
type output struct {
	path string
	kind inputfile.Kind
}

// results are outputs that no one would miss, such as proofs and traces.
func results(paths ...string) (outputs []output) {
	for _, path := range paths {
		outputs = append(outputs, output{path: path})
	}
	return outputs
}

// checkOutputs finds, before any work, an output that cannot be written, that the command also
// reads, or that would replace a key, ceremony file, circuit or witness with another kind of file.
func (a *app) checkOutputs(ctx context.Context, outputs []output, inputs ...string) error {
	var paths []string
	for _, o := range outputs {
		paths = append(paths, o.path)
	}
	if err := atomicfile.Check(paths, slices.Concat(inputs, a.alsoRead)...); err != nil {
		return badInput(err)
	}
	for _, o := range outputs {
		if found := valuableKind(ctx, o.path); found != "" && found != o.kind {
			return badInput(fmt.Errorf("cannot write %s: it is %s, and would be replaced by another kind of file: check the order of the arguments", o.path, found))
		}
	}
	return nil
}

// flagInputs returns the files that a command's flags and environment give it to read.
func flagInputs(cmd *cobra.Command) []string {
	paths := []string{os.Getenv("PROVEGRAPH_CONFIG")}
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if strings.Contains(f.Usage, "`file`") && !slices.Contains([]string{"trace", "out", "html", "export-vk", "write-params"}, f.Name) {
			paths = append(paths, f.Value.String())
		}
	})
	return paths
}

var valuableKinds = []inputfile.Kind{
	inputfile.Key, inputfile.KeyChunk, inputfile.VerifyingKey, inputfile.Ceremony,
	inputfile.Source, inputfile.Constraints, inputfile.Wasm, inputfile.Graph, inputfile.Witness,
}

const bellmanKey inputfile.Kind = "a bellman proving key"

// largestProof bounds a damaged file that is taken for a proof. The smallest verifying keys are larger.
const largestProof = 324

// valuableKind says what a file is if it is a key, ceremony file, circuit or witness, and otherwise returns "".
func valuableKind(ctx context.Context, path string) inputfile.Kind {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || path == inputfile.Standard {
		return ""
	}
	file, err := peek(path)
	switch kind := inputfile.Describe(file.Head); {
	case slices.Contains(valuableKinds, kind):
		return kind
	case circom.IsArkworksKey(file.Head):
		return inputfile.Key
	case err != nil || kind != "":
		return ""
	}
	silenceGnark()
	for _, f := range []family.Family{files.Family{}, filecoin.Family{}} { // whose files have no magic
		switch d, err := f.Inspect(ctx, file); {
		case err != nil && file.Size > largestProof:
			return "a key or a circuit of gnark or bellman, which this program cannot read"
		case d != nil && !isResult(d):
			return inputfile.Kind("a " + d.Kind)
		}
	}
	return ""
}

// isResult reports whether a file is a proof, or a witness of public values alone.
func isResult(d *family.Description) bool {
	hasSecrets := slices.ContainsFunc(d.Facts, func(f family.Fact) bool { return f.Field == "secret_inputs" && f.Value > 0 })
	return strings.Contains(d.Kind, "proof") || strings.HasSuffix(d.Kind, "witness") && !hasSecrets
}
