package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/provegraph/provegraph/internal/atomicfile"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// output is a file that a command will write, and the kind of file that it may replace.
type output struct {
	path string
	kind fileKind
}

// addForce gives a command that writes files --force.
func addForce(cmd *cobra.Command) {
	if cmd.Flags().Lookup("force") == nil {
		cmd.Flags().Bool("force", false, "let an output replace any file but the command's own inputs")
	}
}

const outputAnnotation = "output"

// addOutput gives a command a flag that names an output.
func addOutput(cmd *cobra.Command, name, value, usage string) *string {
	addForce(cmd)
	path := cmd.Flags().String(name, value, usage)
	cmd.Flags().Lookup(name).Annotations = map[string][]string{outputAnnotation: {}}
	return path
}

// readFlags notes --force, and takes any flag that is not an output for a file that the command may read.
func (a *app) readFlags(cmd *cobra.Command) {
	a.force, _ = cmd.Flags().GetBool("force") // false for a command without it
	a.alsoRead = []string{os.Getenv("PROVEGRAPH_CONFIG")}
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if f.Annotations[outputAnnotation] == nil {
			a.alsoRead = append(a.alsoRead, f.Value.String())
		}
	})
}

// checkOutputs finds, before any work, an output that cannot be written, that the command
// also reads, or that would replace another kind of file.
func (a *app) checkOutputs(ctx context.Context, outputs []output, inputs ...string) error {
	var paths []string
	for _, o := range outputs {
		paths = append(paths, o.path)
	}
	if err := atomicfile.Check(paths, slices.Concat(inputs, a.alsoRead)...); err != nil {
		return badInput(err)
	}
	for _, o := range outputs {
		if err := a.checkKind(ctx, o); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) checkKind(ctx context.Context, o output) error {
	if a.force || !hasContents(o.path) || o.kind.matches(ctx, o.path) {
		return nil
	}
	return badInput(fmt.Errorf("cannot write %s: it is %s, and without --force this output replaces only %s",
		o.path, cmp.Or(kindAt(ctx, o.path), "a file of an unknown kind"), o.kind.name))
}

// hasContents reports whether replacing a path would lose anything. A stream is only appended to.
func hasContents(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() > 0 && !atomicfile.IsStream(path)
}

// kindAt says what a regular file is, or returns "".
func kindAt(ctx context.Context, path string) inputfile.Kind {
	file, _ := peek(path) // a file that cannot be read has no head
	if kind := inputfile.Describe(file.Head); kind != "" {
		return kind
	}
	if d := describeBinary(ctx, file); d != nil {
		return inputfile.Kind("a " + d.Kind)
	}
	return ""
}
