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
	"github.com/provegraph/provegraph/internal/inputfile"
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
	start := a.addProving(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		ctx, p, err := start()
		if err != nil {
			return err
		}
		p.key, p.witness, p.proof, p.public = args[0], args[1], args[2], args[3]
		return p.run(ctx, func(firstStage string) (witness, error) {
			return inputfile.AwaitOpen(ctx, func() (witness, error) { return openWitness(p.witness, firstStage) })
		})
	}
	return cmd
}

// proving is one run of a command that proves.
type proving struct {
	*app
	config  pipelines.Config
	timings bool
	// The files. The trace may be empty.
	key, witness, proof, public, trace string
	alsoRead                           []string // which no output may replace
}

// addProving gives a command the flags of prove. start reads them, and returns
// the context to submit work under.
func (a *app) addProving(cmd *cobra.Command) (start func() (context.Context, proving, error)) {
	settings, trace := addSettings(cmd), addTrace(cmd)
	timings := cmd.Flags().Bool("timings", false, "print each stage's time")
	return func() (context.Context, proving, error) {
		config, err := settings.load()
		return tracing.WithParent(cmd.Context()), proving{app: a, config: config, timings: *timings, trace: *trace, alsoRead: []string{settings.file}}, err
	}
}

// run makes one proof. It makes the cheap checks first, and starts the device last.
func (p proving) run(ctx context.Context, open func(firstStage string) (witness, error)) error {
	topology, err := p.config.Topology(nil)
	if err != nil {
		return err
	}
	outputs := []string{p.proof, p.public}
	if p.trace != "" {
		outputs = append(outputs, p.trace)
	}
	if err := atomicfile.Check(outputs, append(p.alsoRead, p.key, p.witness)...); err != nil {
		return badInput(err)
	}
	witness, err := open(topology.Nodes[0].Use)
	if err != nil {
		return err
	}
	defer func() { _ = witness.Close() }()
	key, err := inputfile.AwaitOpen(ctx, func() (*groth16.ProvingKey, error) { return circom.OpenKey(p.key) })
	if err != nil {
		return err
	}
	defer func() { _ = key.Close() }()
	if err := witness.check(key); err != nil {
		return err
	}
	return p.onDevice(ctx, key, true, func(prover *pipelines.Prover, loaded *pipelines.Key) error {
		result, err := p.prove(ctx, prover, loaded, witness.source)
		if err != nil {
			return err
		}
		if !result.Verified {
			p.say("warning: the graph has no verify stage, so the proof is unchecked")
		}
		return p.write(ctx, result)
	})
}

// onDevice starts tracing and the device, loads the key, and calls work.
func (p proving) onDevice(ctx context.Context, key *groth16.ProvingKey, oneShot bool, work func(*pipelines.Prover, *pipelines.Key) error) error {
	session, err := p.startTracing(ctx, p.trace, p.timings)
	if err != nil {
		return err
	}
	// Neither a trace nor a device that fails to close is worth a good proof.
	defer func() { p.warn(session.Close()) }()
	options := []pipelines.Option{pipelines.WithTracerProvider(session.Provider())}
	if oneShot {
		options = append(options, pipelines.WithOneShot(key))
	}
	start := time.Now()
	prover, err := pipelines.Open(p.config, options...)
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
	if err := work(prover, loaded); err != nil {
		return err
	}
	if p.timings {
		p.warn(p.writeTimings(session, opening, loaded.Stats().LoadTime))
	}
	return nil
}

func (p proving) prove(ctx context.Context, prover *pipelines.Prover, key *pipelines.Key, source stages.Source) (stages.Result, error) {
	result, err := prover.Prove(ctx, key, source)
	if errors.Is(err, stages.ErrUnsatisfied) && errors.Is(err, groth16.ErrInvalidProof) {
		blamed := fmt.Errorf("%s: %w of %s", p.witness, stages.ErrUnsatisfied, p.key)
		if errors.Is(err, pipelines.ErrUnconfirmed) {
			blamed = fmt.Errorf("%w, %w", blamed, pipelines.ErrUnconfirmed)
		}
		err = exitError{blamed, exitInvalid}
	}
	return result, cmp.Or(err, ctx.Err())
}

func (p proving) write(ctx context.Context, result stages.Result) error {
	return atomicfile.Write(ctx,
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
