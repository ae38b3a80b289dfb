// Package cli is provegraph's command line. A program that calls [Main] with
// stages of its own has every command, and can select those stages by name:
//
//	func main() { cli.Main(stage.Define("h-msm/mine", ...)) }
package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/internal/cache"
	"github.com/provegraph/provegraph/internal/hostmem"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
)

// Main adds the stages to [stage.Default], runs the process's command line and
// exits. Ctrl-C, SIGTERM or SIGHUP stops the work cleanly, and a second at once.
// The process holds secrets, so on Linux it dumps no core.
func Main(plugins ...stage.Factory) {
	hostmem.ForbidDumps(os.Getpid())
	if err := cmp.Or(stage.Register(plugins...), limitCache()); err != nil {
		fmt.Fprintln(os.Stderr, "provegraph:", err)
		os.Exit(exitBadInput)
	}
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, stop)
	os.Exit(Run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// limitCache applies the one setting of the cache, which is the whole process's.
func limitCache() error {
	const variable = "PROVEGRAPH_CACHE_SIZE"
	text := os.Getenv(variable)
	if text == "" || strings.EqualFold(text, "auto") {
		return nil
	}
	if err := (*pipelines.Size)(&cache.MaxSize).UnmarshalText([]byte(text)); err != nil {
		return fmt.Errorf("%s: %w", variable, err)
	}
	return nil
}

// Run runs a command line, which does not include the program's name, with the
// process's environment. It returns the exit code:
//
//	0    success
//	1    the witness does not satisfy the circuit, or a proof or a ceremony's file is invalid
//	2    bad input, settings or usage
//	3    the device or the machine failed
//	130  ctx ended first
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	a := &app{stdout: stdout, stderr: stderr}
	root := a.rootCommand()
	root.SetArgs(append([]string{}, args...)) // cobra takes nil for os.Args
	parsed := false
	root.PersistentPreRun = func(cmd *cobra.Command, _ []string) {
		parsed = true
		a.readFlags(cmd)
	}

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if !parsed {
		err = cmp.Or(adviceForSnarkjs(args), err)
		err = badInput(fmt.Errorf("%s (see %q)", strings.Join(strings.Fields(err.Error()), " "), cmd.CommandPath()+" --help"))
	}
	code, message := explain(ctx, err)
	a.say("%s", message)
	return code
}

// app is what the commands share.
type app struct {
	stdout, stderr io.Writer
	alsoRead       []string // files that no output may replace
	force          bool     // an output may replace a file of any kind
}

// say writes a line for the user, apart from a command's results.
func (a *app) say(format string, args ...any) {
	_, _ = fmt.Fprintf(a.stderr, "provegraph: "+format+"\n", args...)
}

// warnOfKey shows a key's warning, if it has one.
func (a *app) warnOfKey(warning string) {
	if warning != "" {
		a.say("WARNING: %s", warning)
	}
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "provegraph",
		Short: "Make and verify Groth16 and PLONK proofs, on a GPU where there is one",
		Long: `Make and verify Groth16 and PLONK proofs, on a GPU where there is one.

Exit codes: 0 success; 1 the witness does not satisfy the circuit, or a proof or
a ceremony's file is invalid; 2 bad input, settings or usage; 3 the device or the
machine failed; 130 interrupted. A failure changes no output file but the trace,
except that batch removes the older proof of an input that fails.`,
		Version:       versionLine(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	group := func(id, title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: id, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = id
		}
		root.AddCommand(commands...)
	}
	group("circom", "Prove and verify circom circuits:",
		a.fullproveCommand(), a.proveCommand(), a.batchCommand(), a.witnessCommand(), a.verifyCommand(), a.calldataCommand())
	group("families", "Prove and verify other circuits:", a.gnarkCommand(), a.filecoinCommand())
	group("files", "Make and examine keys and witnesses:", a.inspectCommand(), a.checkCommand(), a.setupCommand())
	group("ceremony", "Make a key for production, in a ceremony:", a.powersCommand(), a.zkeyCommand())
	group("speed", "Measure and speed up proving:", a.benchCommand(), a.timelineCommand(), a.tuneCommand(), a.prepareCommand())
	group("settings", "Show the settings and the graph:", a.configCommand(), a.graphCommand(), a.stagesCommand())
	group("service", "Run a service:", a.serveCommand(), a.workerCommand(), a.stdioCommand())
	group("client", "Use a service:",
		a.submitCommand(), a.awaitCommand(), a.cancelCommand(), a.jobsCommand(), a.statusCommand(), a.keysCommand())
	group("installation", "Check the installation:", a.doctorCommand(), a.versionCommand())
	return root
}

// usageArgs requires the arguments that the command's usage line names.
func usageArgs(cmd *cobra.Command, args []string) error {
	names := strings.Fields(cmd.Use)[1:]
	switch {
	case len(args) == len(names):
		return nil
	case len(names) == 0:
		return fmt.Errorf("%s takes no arguments", cmd.Name())
	}
	return fmt.Errorf("%s takes %d arguments, not %d: %s", cmd.Name(), len(names), len(args), strings.Join(names, " "))
}

// commandGroup returns a command that only holds others, and refuses any other word.
func commandGroup(use, short string, commands ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	group.AddCommand(commands...)
	return group
}
