package cli

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/provegraph/provegraph/internal/fixture"
)

func TestTheCommandLineIsAsRecorded(t *testing.T) {
	var lines []string
	for meaning, code := range map[string]int{"invalid": exitInvalid, "bad input": exitBadInput, "failure": exitFailure, "interrupted": exitInterrupted} {
		lines = append(lines, fmt.Sprintf("exit %d: %s", code, meaning))
	}
	var walk func(*cobra.Command)
	walk = func(cmd *cobra.Command) {
		path := cmd.CommandPath()
		usage := path + strings.TrimPrefix(cmd.Use, cmd.Name())
		if lines = append(lines, usage); strings.Contains(usage, " [") {
			required, _, _ := strings.Cut(usage, " [")
			lines = append(lines, required)
		}
		for _, alias := range cmd.Aliases {
			lines = append(lines, path+", also called "+alias)
		}
		cmd.InitDefaultVersionFlag()
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			flag := path + " --" + f.Name
			lines = append(lines, fmt.Sprintf("%s %s, default %q", flag, f.Value.Type(), f.DefValue))
			if f.Shorthand != "" {
				lines = append(lines, flag+", also called -"+f.Shorthand)
			}
			if c, ok := f.Value.(*choice); ok {
				for _, value := range c.allowed {
					lines = append(lines, flag+"="+value)
				}
			}
		})
		for _, sub := range cmd.Commands() {
			walk(sub)
		}
	}
	walk((&app{stdout: io.Discard, stderr: io.Discard}).rootCommand())
	fixture.Record(t, "cli.txt", lines)
}
