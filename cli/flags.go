package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/pipelines"
)

// settings are the flags that lead to a configuration.
type settings struct {
	file, pipeline, device string
	set                    []string
}

// addSettings gives a command --config, --pipeline, --device and --set.
func addSettings(cmd *cobra.Command) *settings {
	s, flags := new(settings), cmd.Flags()
	flags.StringVar(&s.file, "config", "", "read settings from a YAML, TOML or JSON `file`")
	flags.StringVar(&s.pipeline, "pipeline", "", "start from the built-in of this `name`: "+strings.Join(pipelines.Builtins(), ", ")+" (default prestage)")
	flags.StringVar(&s.device, "device", "", "work on this `device`: auto, cpu, cuda, or a list of cards such as cuda:1 or cuda:0,2 (default auto)")
	flags.StringArrayVar(&s.set, "set", nil, "override a setting, as `path=value`; may be repeated")
	complete(cmd, "pipeline", pipelines.Builtins()...)
	complete(cmd, "device", "auto", "cpu", "cuda")
	return s
}

// withSettings gives a command the flags of [addSettings], and has it call run with their configuration.
func withSettings(cmd *cobra.Command, run func(ctx context.Context, config pipelines.Config, args []string) error) *cobra.Command {
	settings := addSettings(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		config, err := settings.load()
		if err != nil {
			return err
		}
		return run(cmd.Context(), config, args)
	}
	return cmd
}

// load layers the file, the environment and the flags.
func (s *settings) load() (pipelines.Config, error) {
	set := slices.Clone(s.set)
	if s.pipeline != "" {
		set = append(set, "pipeline="+strconv.Quote(s.pipeline))
	}
	if s.device != "" {
		set = append(set, "device="+strconv.Quote(s.device))
	}
	return pipelines.Load(pipelines.Sources{File: s.file, Environ: os.Environ(), Set: set})
}

// choice is a flag with a few values.
type choice struct {
	value   string
	allowed []string
}

// addFormat gives a command --format. The first is the default.
func addFormat(cmd *cobra.Command, formats ...string) *string {
	c := &choice{formats[0], formats}
	cmd.Flags().Var(c, "format", "print in this `format`: "+strings.Join(formats, ", "))
	complete(cmd, "format", formats...)
	return &c.value
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return "string" }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("it is not one of %s", strings.Join(c.allowed, ", "))
	}
	c.value = value
	return nil
}

func complete(cmd *cobra.Command, flag string, values ...string) {
	// It fails only for a flag that is missing or has a completion.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}
