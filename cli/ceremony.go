package cli

import (
	"context"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/ceremony"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/tracing"
)

// step is the work of a ceremony's command. It returns what to print.
type step func(ctx context.Context, r *ceremony.Runner, args []string) (string, error)

func (a *app) stepCommand(use, short, long string, work step) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Long: short + ".\n\n" + long, Args: defaultArgs}
	addVerbose(cmd)
	trace := addTrace(cmd)
	cmd.Flags().Lookup("force").Usage = "let the trace replace any file but the command's own"
	return withSettings(cmd, func(ctx context.Context, config pipelines.Config, args []string) error {
		return a.takeStep(ctx, cmd, config, *trace, work, withDefaults(cmd, args))
	})
}

func (a *app) takeStep(ctx context.Context, cmd *cobra.Command, config pipelines.Config, trace string, work step, args []string) (err error) {
	if trace != "" {
		if slices.ContainsFunc(args, func(arg string) bool { return filepath.Clean(arg) == filepath.Clean(trace) }) {
			return badInput(fmt.Errorf("cannot write %s: it is both the trace and a file of the ceremony", trace))
		}
		a.alsoRead = append(a.alsoRead, args...)
	}
	session, err := a.startTracing(ctx, tracing.Options{File: trace, Warn: a.warn})
	if err != nil {
		return err
	}
	defer func() { a.warn(session.Close()) }() // a trace is not worth a good file
	ctx, span := session.Provider().Tracer(schema.Scope).Start(tracing.WithParent(ctx), cmd.CommandPath())
	defer func() { schema.End(span, err) }()

	r, err := ceremony.Open(config, pipelines.WithTracerProvider(session.Provider()), pipelines.WithLogger(newLogger(a.stderr)))
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }()
	defer sampleCards(ctx, session, r.Device())()
	a.say("working on %v", r.Device())
	parts := &partsBar{app: a}
	r.Progress = parts.report
	text, err := work(ctx, r, args)
	parts.remove()
	if err != nil {
		return err
	}
	_, err = fmt.Fprint(a.stdout, text)
	return err
}

// contributeCommands returns the two commands that add a contribution to a file with that extension.
func (a *app) contributeCommands(extension string, contribute func(*ceremony.Runner, context.Context, string, string, ceremony.Source) (ceremony.Contribution, error)) (random, beacon *cobra.Command) {
	var source ceremony.Source
	var entropyFile string
	work := func(ctx context.Context, r *ceremony.Runner, args []string) (string, error) {
		made, err := contribute(r, ctx, args[0], args[1], source)
		return hashesOf(made), err
	}
	files := fmt.Sprintf(" old%s new%[1]s", extension)
	random = a.stepCommand("contribute"+files, "Add a contribution with secrets of your own",
		`The secrets come from the system's randomness, mixed with any entropy that you give. They are
wiped afterwards. Publish the hash that this prints, so that others can find it in the final file.`,
		func(ctx context.Context, r *ceremony.Runner, args []string) (string, error) {
			if entropyFile != "" {
				text, err := inputfile.Await(ctx, func() ([]byte, error) { return inputfile.ReadSmall(entropyFile, 1<<20) })
				if err != nil {
					return "", badInput(fmt.Errorf("%s: %w", entropyFile, inputfile.Cause(err)))
				}
				source.Entropy += string(text)
			}
			return work(ctx, r, args)
		})
	random.Flags().StringVarP(&source.Entropy, "entropy", "e", "", "mix this `text` into the secrets; other users of the machine can read it")
	random.Flags().StringVar(&entropyFile, "entropy-file", "", "mix this `file` into the secrets, or - for standard input")

	beacon = a.stepCommand("beacon"+files+" BEACON EXPONENT", "Add a contribution that follows from a public random value",
		`BEACON has 1 to 255 bytes in hex. It is hashed 2^EXPONENT times, for an exponent from 10 to 63.
Anyone can compute a beacon's secrets, so it only ends a ceremony that has other contributions.`,
		func(ctx context.Context, r *ceremony.Runner, args []string) (_ string, err error) {
			if source.Beacon, err = hex.DecodeString(strings.TrimPrefix(args[2], "0x")); err != nil {
				return "", badInput(fmt.Errorf("the beacon %.40q is not whole bytes in hex", args[2]))
			}
			if source.Exponent, err = wholeNumber("exponent", args[3]); err != nil {
				return "", err
			}
			return work(ctx, r, args)
		})
	for _, cmd := range []*cobra.Command{random, beacon} {
		cmd.Flags().StringVarP(&source.Name, "name", "n", "", "record the contribution under this `name`")
	}
	return random, beacon
}

func wholeNumber(name, text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil {
		return 0, badInput(fmt.Errorf("the %s %.40q is not a whole number", name, text))
	}
	return n, nil
}

func titled(title string, hash ceremony.Hash) string {
	return strings.ReplaceAll(fmt.Sprintf("%s:\n%v", title, hash), "\n", "\n\t") + "\n"
}

func hashesOf(c ceremony.Contribution) string {
	if c.NextChallenge == (ceremony.Hash{}) {
		return titled("Contribution hash", c.Hash)
	}
	return titled("Response hash", c.Hash) + titled("Next challenge", c.NextChallenge)
}

// verdict returns the text for a valid file, whose report's hash has that title.
func (a *app) verdict(path, title string, report ceremony.Report) string {
	text := titled(title, report.Hash)
	for i, c := range report.Contributions {
		text += fmt.Sprintf("\nContribution %d, %q", i+1, c.Name)
		if c.Beacon != nil {
			text += fmt.Sprintf(", from the beacon %x with the exponent %d", c.Beacon, c.Exponent)
		}
		text += "\n" + hashesOf(c)
	}
	a.warnOfKey(report.Warning)
	return text + "\n" + path + " is valid\n"
}
