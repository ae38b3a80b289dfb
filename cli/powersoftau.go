package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/ceremony"
	"github.com/provegraph/provegraph/curve"
)

func (a *app) powersCommand() *cobra.Command {
	const unnamed = "powersOfTauPOWER_0000.ptau"
	start := a.stepCommand("new CURVE POWER ["+unnamed+"]", "Start a ceremony for circuits of up to 2^POWER rows",
		"CURVE is bn128 or bls12-381, and POWER is from 1 to 28. A circuit has a row for each\nconstraint and public signal, and one more.",
		func(ctx context.Context, r *ceremony.Runner, args []string) (string, error) {
			c, err := curve.Parse(args[0])
			if err != nil {
				return "", badInput(err)
			}
			power, err := wholeNumber("power", args[1])
			if err != nil {
				return "", err
			}
			if args[2] == unnamed {
				args[2] = strings.Replace(unnamed, "POWER", args[1], 1)
			}
			challenge, err := r.NewPowers(ctx, c, power, args[2])
			return titled("First challenge", challenge), err
		})
	contribute, beacon := a.contributeCommands(".ptau", (*ceremony.Runner).ContributeToPowers)
	prepare := a.stepCommand("phase2 old.ptau new.ptau", "Add the Lagrange bases that keys are made from",
		"A run that is interrupted goes on where it stopped.",
		func(ctx context.Context, r *ceremony.Runner, args []string) (string, error) {
			return "", r.PreparePowers(ctx, args[0], args[1])
		})
	verify := a.stepCommand("verify powers.ptau", "Check every contribution and every point, and print the contributions' hashes",
		"It exits with 1 if the file is invalid, and names the section or the contribution.",
		func(ctx context.Context, r *ceremony.Runner, args []string) (string, error) {
			report, err := r.VerifyPowers(ctx, args[0])
			if err != nil {
				return "", err
			}
			return a.verdict(args[0], "First challenge", report), nil
		})
	return commandGroup("powersoftau", "Take a step of a ceremony's first phase, which serves every circuit",
		start, contribute, beacon, commandGroup("prepare", "Prepare the powers for the second phase", prepare), verify)
}
