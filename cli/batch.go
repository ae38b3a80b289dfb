package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/sourcegraph/conc/pool"
	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/circom"
	"github.com/provegraph/provegraph/internal/atomicfile"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stages/calculator"
)

// batchWindow is how many inputs are open at once: enough to fill a graph.
const batchWindow = 32

func (a *app) batchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "batch circuit.zkey INPUT... --out DIR",
		Short: "Prove many witnesses or inputs against one key",
		Long: `Prove many witnesses against one key, which is loaded once. With --wasm, each
INPUT is a JSON input for that calculator. A directory stands for its .wtns
files, or with a calculator for its .json files.

NAME.wtns gives DIR/NAME.proof.json and DIR/NAME.public.json. An input that fails
is reported and does not stop the others; the exit code is then the highest of theirs.`,
		Args: cobra.MinimumNArgs(2),
	}
	start, flags := a.addProving(cmd), a.addCalculator(cmd)
	out := cmd.Flags().String("out", ".", "write the proofs into this `directory`, which is created if need be")
	program := cmd.Flags().String("wasm", "", "calculate each witness with this calculator `file`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, p, err := start()
		if err != nil {
			return err
		}
		p.key, p.alsoRead = args[0], append(p.alsoRead, *program, flags.Symbols)
		b := &batch{proving: p, program: *program, flags: flags}
		return b.run(ctx, args[1:], *out)
	}
	return cmd
}

// batch is one run of the batch command.
type batch struct {
	proving
	program string // the calculator's path, or empty
	flags   *calculatorFlags

	firstStage string
	provingKey *groth16.ProvingKey
	calculator *calculator.Calculator // nil without a program
}

func (b *batch) run(ctx context.Context, inputs []string, out string) error {
	topology, err := b.config.Topology(nil)
	if err != nil {
		return err
	}
	extension := ".wtns"
	if b.firstStage = topology.Nodes[0].Use; b.program != "" || b.firstStage == "synthesize/exec" {
		extension = ".json"
	}
	entries, err := planBatch(inputs, extension, out)
	if err != nil {
		return badInput(err)
	}
	key, err := inputfile.AwaitOpen(ctx, func() (*groth16.ProvingKey, error) { return circom.OpenKey(b.key) })
	if err != nil {
		return err
	}
	defer func() { _ = key.Close() }()
	b.provingKey = key

	screen := &tally{out: b.stderr}
	if b.program != "" {
		b.flags.Log = screen
		if b.calculator, err = b.flags.open(ctx, b.program); err != nil {
			return err
		}
		defer func() { _ = b.calculator.Close() }()
		if err := b.calculator.Check(key); err != nil {
			return err
		}
	}
	if err := b.prepareOutputs(out, entries); err != nil {
		return err
	}
	var failures error
	err = b.onDevice(ctx, key, len(entries) == 1, func(prover *pipelines.Prover, loaded *pipelines.Key) error {
		var failed int
		if failed, failures = b.proveAll(ctx, prover, loaded, entries, screen); failed < len(entries) {
			return ctx.Err() // so that the others' timings are printed
		}
		return failures
	})
	return cmp.Or(err, failures)
}

// prepareOutputs finds, before the first proof, what would lose them all.
func (b *batch) prepareOutputs(out string, entries []batchEntry) error {
	if err := makeDirectory(out); err != nil {
		return err
	}
	if err := atomicfile.CheckDirectory(out); err != nil || b.trace == "" {
		return badInput(err)
	}
	return badInput(atomicfile.Check([]string{b.trace}, append(inputsOf(entries), append(b.alsoRead, b.key)...)...))
}

func (b *batch) proveAll(ctx context.Context, prover *pipelines.Prover, key *pipelines.Key, entries []batchEntry, screen *tally) (failed int, _ error) {
	var (
		mu        sync.Mutex
		worst     int
		unchecked bool
	)
	lines := &app{stderr: screen}
	screen.start("proving", len(entries))
	window := pool.New().WithMaxGoroutines(batchWindow)
	for _, entry := range entries {
		if ctx.Err() != nil {
			break
		}
		window.Go(func() {
			verified, err := b.proveOne(ctx, prover, key, entry)
			screen.count()
			mu.Lock()
			defer mu.Unlock()
			if err == nil {
				unchecked = unchecked || !verified
			} else if code, message := explain(ctx, err); code != exitInterrupted {
				failed, worst = failed+1, max(worst, code)
				lines.say("%s", entry.about(message))
			}
		})
	}
	window.Wait()
	screen.stop()
	if unchecked {
		b.say("warning: the graph has no verify stage, so the proofs are unchecked")
	}
	if failed > 0 {
		return failed, exitError{fmt.Errorf("%d of %d inputs failed", failed, len(entries)), worst}
	}
	if ctx.Err() == nil {
		b.say("proved %d of %[1]d", len(entries))
	}
	return 0, ctx.Err()
}

func (b *batch) proveOne(ctx context.Context, prover *pipelines.Prover, key *pipelines.Key, entry batchEntry) (verified bool, err error) {
	p := b.proving
	p.witness, p.proof, p.public = entry.input, entry.proof, entry.public
	witness, err := inputfile.AwaitOpen(ctx, func() (witness, error) { return b.open(entry.input) })
	if err != nil {
		return false, err
	}
	defer func() { _ = witness.Close() }()
	if err := witness.check(b.provingKey); err != nil {
		return false, err
	}
	result, err := p.prove(ctx, prover, key, witness.source)
	if err != nil {
		return false, err
	}
	if err := makeDirectory(filepath.Dir(p.proof)); err != nil {
		return false, err
	}
	if err := atomicfile.Check([]string{p.proof, p.public}, append([]string{p.key, p.witness}, p.alsoRead...)...); err != nil {
		return false, badInput(err)
	}
	return result.Verified, p.write(ctx, result)
}

// open opens an input outside the graph, where a pipe that waits for its writer
// holds up neither the other inputs nor Ctrl-C.
func (b *batch) open(path string) (witness, error) {
	if b.calculator == nil {
		return openWitness(path, b.firstStage)
	}
	input, err := b.calculator.ReadInput(path)
	return witness{source: input}, err
}

func makeDirectory(dir string) error {
	if err := os.MkdirAll(cmp.Or(dir, "."), 0o777); err != nil {
		return badInput(fmt.Errorf("cannot create the directory %s: %w", dir, inputfile.Cause(err)))
	}
	return nil
}
