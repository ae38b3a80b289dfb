package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/internal/erased"
	"github.com/provegraph/provegraph/internal/version"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
)

func (a *app) graphCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "graph", Short: "Check the configured graphs and draw them", Args: usageArgs}
	format := addFormat(cmd, "text", "mermaid", "dot")
	return withSettings(cmd, func(_ context.Context, config pipelines.Config, _ []string) error {
		topology, err := config.Topology(nil)
		if err != nil {
			return err
		}
		draw := map[string]func(graph.Topology) string{"text": graph.Topology.Text, "mermaid": graph.Topology.Mermaid, "dot": graph.Topology.Dot}
		drawings := []string{draw[*format](topology)}
		for _, name := range slices.Sorted(maps.Keys(config.Graphs)) {
			other, _ := config.For(name) // it has been checked
			topology, _ = other.Topology(nil)
			drawings = append(drawings, draw[*format](topology))
		}
		_, err = io.WriteString(a.stdout, strings.Join(drawings, "\n"))
		return err
	})
}

func (a *app) configCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "config", Short: "Check the settings and print them in full, as a file for --config", Args: usageArgs}
	return withSettings(cmd, func(_ context.Context, config pipelines.Config, _ []string) error {
		if _, err := config.Topology(nil); err != nil {
			return err
		}
		return config.WriteYAML(a.stdout)
	})
}

func (a *app) stagesCommand() *cobra.Command {
	return &cobra.Command{
		Use: "stages", Short: "List the stage implementations, with their types and options", Args: usageArgs,
		RunE: func(*cobra.Command, []string) error {
			var entries []string
			for _, f := range (*erased.Registry)(stage.Default).Factories() {
				entries = append(entries, describeStage(f))
			}
			_, err := io.WriteString(a.stdout, strings.Join(entries, "\n"))
			return err
		},
	}
}

func describeStage(f erased.Factory) string {
	var inputs []string
	for _, t := range f.Inputs {
		inputs = append(inputs, t.String())
	}
	text := fmt.Sprintf("%s: %s → %v\n  %s\n", f.Name, strings.Join(inputs, ", "), f.Output, f.Doc)
	for _, o := range f.Options {
		text += fmt.Sprintf("  - %s (%v, default %s): %s\n", o.Name, o.Type, cmp.Or(o.Default, `""`), o.Doc)
	}
	return text
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: usageArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprintln(a.stdout, "provegraph version", versionLine())
			return err
		},
	}
}

func versionLine() string {
	return fmt.Sprintf("%s %s %s/%s", version.Number(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
