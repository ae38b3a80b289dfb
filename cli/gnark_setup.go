package cli

import (
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/internal/atomicfile"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/gnark/files"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/pipelines"
)

func (a *app) gnarkSetupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "setup circuit.r1cs proving.key verifying.key",
		Short: "Make keys for development, without a ceremony",
		Long: `Make a proving key and its verifying key, for development only. They are for
PLONK, with an SRS of their own, if the constraint system is.

This one process draws all of the keys' secrets, and whoever knows them can
forge proofs. A key for production comes from a ceremony with many parties.`,
		Args: usageArgs,
	}
	addForce(cmd)
	form := &choice{string(gnarkview.Raw), []string{string(gnarkview.Compressed), string(gnarkview.Raw), string(gnarkview.Dump)}}
	cmd.Flags().Var(form, "format", "write the proving key in this `form` of gnark's: "+strings.Join(form.allowed, ", "))
	complete(cmd, "format", form.allowed...)
	return withSettings(cmd, func(ctx context.Context, config pipelines.Config, args []string) error {
		silenceGnark()
		// A proving key does not show that it is for development, so only its verifying key can vouch for it.
		ours := func(context.Context, family.File) bool { return files.IsDevelopmentKey(args[2], "") }
		paired := func(context.Context, family.File) bool {
			return hasContents(args[2]) && files.IsDevelopmentKey(args[2], args[1])
		}
		outputs := []output{
			{args[1], fileKind{"a development key from setup, together with its verifying key", paired}},
			{args[2], fileKind{"the verifying key of a development key from setup", ours}},
		}
		if err := a.checkOutputs(ctx, outputs, args[0]); err != nil {
			return err
		}
		return a.gnarkSetup(ctx, config, gnarkview.Form(form.value), args[0], args[1], args[2])
	})
}

func (a *app) gnarkSetup(ctx context.Context, config pipelines.Config, form gnarkview.Form, systemPath, keyPath, verifyingKeyPath string) error {
	keys, err := inputfile.AwaitOpen(ctx, func() (*files.DevelopmentKeys, error) { return files.SetUp(systemPath, form) })
	if err != nil {
		return err
	}
	defer func() { _ = keys.Close() }()
	err = a.writePoints(ctx, config, keys.Curve, keys.Proving.WrapPoints,
		atomicfile.File{Path: keyPath, Write: func(w io.Writer) error { return keys.Proving.Write(w, form) }},
		atomicfile.File{Path: verifyingKeyPath, Write: func(w io.Writer) error {
			_, err := keys.Verifying.WriteTo(w)
			return err
		}})
	if err == nil {
		a.warnOfKey(keys.Warning)
	}
	return err
}
