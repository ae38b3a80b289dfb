package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/sourcegraph/conc/pool"
	"github.com/spf13/cobra"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/provegraph/provegraph/internal/atomicfile"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/family/circom"
	"github.com/provegraph/provegraph/internal/inputfile"
)

func (a *app) batchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "batch circuit.zkey INPUT... --out DIR",
		Short: "Prove many witnesses or inputs against one key",
		Long: `Prove many witnesses against one key, which is loaded once. With --wasm or
--calculator, each INPUT is a JSON input for that calculator. A directory stands for
its .wtns files, or with a calculator for its .json files.

NAME.wtns gives DIR/NAME.proof.json and DIR/NAME.public.json. An input that fails
is reported, loses its older proof, and does not stop the others; the exit code is
then the highest of theirs.`,
		Args: cobra.MinimumNArgs(2),
	}
	start, flags, native := a.addProving(cmd), a.addCalculator(cmd), addNativeCalculator(cmd)
	out := addOutput(cmd, "out", ".", "write the proofs into this `directory`, which is created if need be")
	program := addWasm(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		screen := newBar(a.stderr, "proving", decor.CountersNoUnit("%d of %d, "), decor.AverageETA(decor.ET_STYLE_GO), decor.Name(" left"))
		flags.Log = screen
		ctx, p, err := start(circom.Family{Calculator: flags.Options}, args[0])
		if err != nil {
			return err
		}
		p.log = screen
		p.useCalculator(family.Calculator{Path: *program, Command: nativeCommand(*native)})
		return batch{p, flags, screen}.run(ctx, args[1:], *out)
	}
	return cmd
}

// batch is one run of the batch command.
type batch struct {
	*proving
	flags  *calculatorFlags
	screen *bar
}

func (b batch) run(ctx context.Context, inputs []string, out string) error {
	defer func() { _ = b.key.Close() }()
	if out == inputfile.Standard {
		return badInput(errors.New("several files cannot go to standard output: name a directory"))
	}
	jobs, err := planBatch(ctx, inputs, inputExtension(b.input), out)
	if err != nil {
		return badInput(err)
	}
	if b.trace != "" { // which may go into the output directory
		if err := cmp.Or(prepareDirectory(out), b.checkOutputs(ctx, []output{{b.trace, traceKind}}, inputsOf(jobs)...)); err != nil {
			return err
		}
	}
	return b.traced(ctx, func(ctx context.Context) error { return b.runJobs(ctx, jobs, out) })
}

func (b batch) runJobs(ctx context.Context, jobs []job, out string) error {
	if err := b.openKey(ctx); err != nil {
		return err
	}
	if err := b.compile(ctx); err != nil {
		return err
	}
	b.warnOfKey(b.key.Status().Warning)
	if err := prepareDirectory(out); err != nil {
		return err
	}
	var failures error
	err := b.onDevice(ctx, len(jobs), func(g *family.Graphs) error {
		var failed int
		failed, failures = b.proveAll(ctx, g, jobs, g.Window(b.key))
		if failed < len(jobs) {
			return ctx.Err() // so that the others' timings are printed
		}
		return failures
	})
	return cmp.Or(err, failures)
}

// compile reports a bad calculator once, and not for every input.
func (b batch) compile(ctx context.Context) error {
	if !b.input.Calculator.Exists() {
		return nil
	}
	if err := b.flags.find(); err != nil {
		return err
	}
	return b.key.Compile(ctx, b.input.Calculator)
}

// prepareDirectory finds, before the first proof, what would lose them all.
func prepareDirectory(out string) error {
	if err := makeDirectory(out); err != nil {
		return err
	}
	return badInput(atomicfile.CheckDirectory(out))
}

func (b batch) proveAll(ctx context.Context, g *family.Graphs, jobs []job, atOnce int) (failed int, _ error) {
	var (
		mu        sync.Mutex
		done      int64
		worst     int
		unchecked bool
	)
	lines := &app{stderr: b.screen}
	b.screen.report(0, int64(len(jobs)))
	window := pool.New().WithMaxGoroutines(atOnce)
	for _, j := range jobs {
		if ctx.Err() != nil {
			break
		}
		window.Go(func() {
			verified, err := b.proveOne(ctx, g, j)
			var removal string
			if err != nil && ctx.Err() == nil {
				removal = j.removeOlder(ctx)
			}
			mu.Lock()
			defer mu.Unlock()
			done++
			b.screen.report(done, int64(len(jobs)))
			if err == nil {
				unchecked = unchecked || !verified
			} else if code, message := explain(ctx, err); code != exitInterrupted {
				failed, worst = failed+1, max(worst, code)
				lines.say("%s", j.about(message)+removal)
			}
		})
	}
	window.Wait()
	b.screen.remove()
	if unchecked {
		b.say("warning: the graph has no verify stage, so the proofs are unchecked")
	}
	if failed > 0 {
		return failed, exitError{fmt.Errorf("%d of %d inputs failed", failed, len(jobs)), worst}
	}
	if ctx.Err() == nil {
		b.say("proved %d of %[1]d", len(jobs))
	}
	return 0, ctx.Err()
}

// proveOne opens its input outside the graph, where a pipe that waits for its writer
// holds up neither the other inputs nor Ctrl-C.
func (b batch) proveOne(ctx context.Context, g *family.Graphs, j job) (verified bool, err error) {
	witness, err := b.read(ctx, j)
	if err != nil {
		return false, b.refuse(ctx, j, err)
	}
	defer func() { _ = witness.Close() }()
	if err := witness.Check(); err != nil {
		return false, b.refuse(ctx, j, err)
	}
	proof, err := b.prove(ctx, g, j, witness)
	if err != nil {
		return false, err
	}
	if err := makeDirectory(filepath.Dir(j.proof)); err != nil {
		return false, err
	}
	if hasContents(j.proof) || hasContents(j.public) { // else nothing can be lost, and the writing finds any other fault
		if err := b.checkOutputs(ctx, j.outputs(), j.input); err != nil {
			return false, err
		}
	}
	return proof.Verified, b.write(ctx, j, proof)
}

func makeDirectory(dir string) error {
	if err := os.MkdirAll(cmp.Or(dir, "."), 0o777); err != nil {
		return badInput(fmt.Errorf("cannot create the directory %s: %w", dir, inputfile.Cause(err)))
	}
	return nil
}
