package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/circom"
	"github.com/provegraph/provegraph/internal/atomicfile"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stages"
	"github.com/provegraph/provegraph/tracing"
	"github.com/provegraph/provegraph/tracing/timeline"
)

func (a *app) proveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prove circuit.zkey witness.wtns proof.json public.json",
		Short: "Prove a witness, and write the proof and its public signals",
		Long: `Prove a witness, and write the proof and its public signals as snarkjs does.

If the graph starts with synthesize/exec, the second argument is that program's
input in place of a witness. Either may be a pipe.`,
		Args: usageArgs,
	}
	settings, trace := addSettings(cmd), addTrace(cmd)
	timings := cmd.Flags().Bool("timings", false, "print each stage's time")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		config, err := settings.load()
		if err != nil {
			return err
		}
		p := proving{
			app: a, config: config, timings: *timings,
			key: args[0], witness: args[1], proof: args[2], public: args[3], trace: *trace, configFile: settings.file,
		}
		return p.run(tracing.WithParent(cmd.Context()))
	}
	return cmd
}

// proving is one run of the prove command.
type proving struct {
	*app
	config  pipelines.Config
	timings bool
	// The files. The last two may be empty.
	key, witness, proof, public, trace, configFile string
}

// run makes the cheap checks first, and starts the device last.
func (p proving) run(ctx context.Context) error {
	topology, err := p.config.Topology(nil)
	if err != nil {
		return err
	}
	outputs := []string{p.proof, p.public}
	if p.trace != "" {
		outputs = append(outputs, p.trace)
	}
	if err := atomicfile.Check(outputs, p.key, p.witness, p.configFile); err != nil {
		return badInput(err)
	}
	witness, err := interruptible(ctx, func() (witness, error) { return openWitness(p.witness, topology.Nodes[0].Use) })
	if err != nil {
		return err
	}
	defer witness.close()
	key, err := interruptible(ctx, func() (*groth16.ProvingKey, error) { return circom.OpenKey(p.key) })
	if err != nil {
		return err
	}
	defer func() { _ = key.Close() }()
	if err := witness.check(key); err != nil {
		return err
	}

	session, err := p.startTracing(ctx, p.trace, p.timings)
	if err != nil {
		return err
	}
	// Neither a trace nor a device that fails to close is worth a good proof.
	defer func() { p.warn(session.Close()) }()
	start := time.Now()
	prover, err := pipelines.Open(p.config, pipelines.WithOneShot(key), pipelines.WithTracerProvider(session.Provider()))
	if err != nil {
		return err
	}
	defer func() { _ = prover.Close() }()
	defer sampleCards(ctx, session, prover.Backend())()
	opening := time.Since(start)
	p.say("proving on %v", prover.Backend())

	report, done := p.progress("loading the key")
	loaded, err := prover.LoadProvingKey(ctx, key, report)
	done()
	if err != nil {
		return err
	}
	result, err := prover.Prove(ctx, loaded, witness.source)
	if errors.Is(err, stages.ErrUnsatisfied) {
		return exitError{fmt.Errorf("%s: %w of %s", p.witness, stages.ErrUnsatisfied, p.key), exitInvalid}
	}
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	if err := p.write(result); err != nil {
		return err
	}
	if p.timings {
		p.warn(p.writeTimings(session, opening, loaded.Stats().LoadTime))
	}
	return nil
}

func (p proving) write(result stages.Result) error {
	if !result.Verified {
		p.say("warning: the graph has no verify stage, so the proof is unchecked")
	}
	return atomicfile.Write(
		atomicfile.File{Path: p.proof, Write: func(w io.Writer) error { return circom.WriteProof(w, result.Proof) }},
		atomicfile.File{Path: p.public, Write: func(w io.Writer) error { return circom.WritePublic(w, result.Public) }})
}

// writeTimings writes to standard error, since the proof may go to standard output.
func (p proving) writeTimings(session *tracing.Session, opening, loading time.Duration) error {
	trace, err := timeline.FromSpans(session.TakeSpans())
	if err != nil {
		return err
	}
	const precision = 10 * time.Microsecond
	p.say("the device started in %v, and the key loaded in %v", opening.Round(precision), loading.Round(precision))
	return trace.Analyze().WriteStages(p.stderr)
}

func (a *app) warn(err error) {
	if err != nil {
		a.say("warning: %v", err)
	}
}
