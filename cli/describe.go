package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/internal/erased"
	"github.com/provegraph/provegraph/internal/version"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
)

func (a *app) graphCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "graph", Short: "Check the configured graphs, and draw one", Args: usageArgs}
	format := addFormat(cmd, "text", "mermaid", "dot")
	other := cmd.Flags().String("other", "", "draw the one that has this `name` in the setting \"graphs\"")
	return withSettings(cmd, func(_ context.Context, config pipelines.Config, _ []string) error {
		topology, err := config.Topology(nil)
		if err != nil {
			return err
		}
		if _, ok := config.Graphs[*other]; ok {
			config, _ = config.For(*other) // it has been checked
			topology, _ = config.Topology(nil)
		} else if *other != "" {
			return badInput(fmt.Errorf("--other: the settings have no graphs.%s", *other))
		}
		draw := map[string]func(graph.Topology) string{"text": graph.Topology.Text, "mermaid": graph.Topology.Mermaid, "dot": graph.Topology.Dot}
		_, err = io.WriteString(a.stdout, draw[*format](topology))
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
