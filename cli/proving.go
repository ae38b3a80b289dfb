package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/internal/atomicfile"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/internal/timeline"
	"github.com/provegraph/provegraph/internal/topology"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/tracing"
)

// proving is one run of a command that proves, with a key of any family.
type proving struct {
	*app
	command string // as the user typed it, such as "provegraph batch"
	config  pipelines.Config
	timings bool
	trace   string    // a file, or empty
	log     io.Writer // for the device's warnings
	session *tracing.Session

	key      family.Key
	keyFiles []string
	input    family.Input // what the inputs have in common
	// blame rewords a failed proof's error, to name the file at fault.
	blame func(keyFiles []string, input string, err error) error
}

// job is an input, and the files that its results go to.
type job struct {
	input, proof, public string
	proofOnly            bool // the family has no file of public values
}

// addProving gives a command the flags of prove. start reads them and checks the
// graph, and returns the context to submit work under.
func (a *app) addProving(cmd *cobra.Command) (start func(f family.Family, keyFiles ...string) (context.Context, *proving, error)) {
	settings, trace := addSettings(cmd), addTrace(cmd)
	timings := cmd.Flags().Bool("timings", false, "print each stage's time")
	return func(f family.Family, keyFiles ...string) (context.Context, *proving, error) {
		config, err := settings.load()
		if err != nil {
			return nil, nil, err
		}
		checked, err := config.Topology(nil)
		if err != nil {
			return nil, nil, err
		}
		a.alsoRead = append(a.alsoRead, keyFiles...)
		return stage.WithLabels(cmd.Context(), stage.Labels{Key: keyFiles[0]}), &proving{
			app: a, command: cmd.CommandPath(), config: config, timings: *timings, trace: *trace, log: a.stderr,
			key: f.Key(keyFiles...), keyFiles: keyFiles,
			input: family.Input{FirstStage: topology.Nodes(checked)[0]}, blame: blameWitness,
		}, nil
	}
}

// run makes one proof. It makes the cheap checks first, and starts the device last.
func (p *proving) run(ctx context.Context, j job) error {
	defer func() { _ = p.key.Close() }()
	outputs := j.outputs()
	if p.trace != "" {
		outputs = append(outputs, output{p.trace, traceKind})
	}
	if err := p.checkOutputs(ctx, outputs, j.input); err != nil {
		return err
	}
	return p.traced(ctx, func(ctx context.Context) error { return p.proveAlone(ctx, j) })
}

func (p *proving) proveAlone(ctx context.Context, j job) error {
	done := p.spinner("reading the circuit and the input")
	witness, err := p.read(ctx, j)
	done()
	if err != nil {
		return p.refuse(ctx, j, err)
	}
	defer func() { _ = witness.Close() }()
	if err := p.openKey(ctx); err != nil {
		return err
	}
	if err := witness.Check(); err != nil {
		return p.refuse(ctx, j, err)
	}
	p.warnOfKey(p.key.Status().Warning)
	return p.onDevice(ctx, 1, func(g *family.Graphs) error {
		proof, err := p.prove(ctx, g, j, witness)
		if err != nil {
			return err
		}
		if !proof.Verified {
			p.say("warning: the graph has no verify stage, so the proof is unchecked")
		}
		return p.write(ctx, j, proof)
	})
}

func (p *proving) read(ctx context.Context, j job) (family.Witness, error) {
	in := p.input
	in.Path = j.input
	return p.key.Read(ctx, in)
}

// onDevice starts the device, loads the open key, and calls work.
func (p *proving) onDevice(ctx context.Context, proofs int, work func(*family.Graphs) error) error {
	options := []pipelines.Option{pipelines.WithTracerProvider(p.session.Provider()), pipelines.WithLogger(newLogger(p.log)), pipelines.WithExpectedProofs(proofs)}
	if proofs == 1 {
		options = append(options, p.key.Status().OneProof)
	}
	start := time.Now()
	g, err := family.Start(p.config, options...)
	if err != nil {
		return err
	}
	defer func() { _ = g.Close() }() // a device that fails to close is not worth a good proof
	defer sampleCards(ctx, p.session, g.Backend())()
	opening := time.Since(start)
	p.say("proving on %v", g.Backend())

	start = time.Now()
	report, done := p.progress("loading the key")
	if !g.Backend().OnCard() { // which has no bytes to count
		done = p.spinner("loading the key")
	}
	err = p.key.Load(ctx, g, report)
	loading := time.Since(start)
	done()
	if err != nil {
		return err
	}
	if err := work(g); err != nil {
		return err
	}
	if p.timings {
		p.warn(p.writeTimings(opening, loading))
	}
	return nil
}

func (p *proving) prove(ctx context.Context, g *family.Graphs, j job, witness family.Witness) (family.Proof, error) {
	labels := stage.Labels{Job: strings.ToLower(rand.Text()), Key: p.keyFiles[0], Input: j.input}
	proof, err := witness.Prove(stage.WithLabels(ctx, labels), g, stage.Normal)
	return proof, cmp.Or(p.blame(p.keyFiles, j.input, err), ctx.Err())
}

func (j job) outputs() []output {
	if j.proofOnly {
		return []output{{j.proof, proofKind}}
	}
	return []output{{j.proof, proofKind}, {j.public, publicKind}}
}

func (p *proving) write(ctx context.Context, j job, proof family.Proof) error {
	if j.proofOnly {
		return atomicfile.Write(ctx, atomicfile.Bytes(j.proof, proof.Proof.Data))
	}
	if err := p.checkKind(ctx, output{j.public, publicLike(proof.Public.Data)}); err != nil {
		return err
	}
	return atomicfile.Write(ctx, atomicfile.Bytes(j.proof, proof.Proof.Data), atomicfile.Bytes(j.public, proof.Public.Data))
}

// writeTimings writes to standard error, since the proof may go to standard output.
func (p *proving) writeTimings(opening, loading time.Duration) error {
	spans := p.session.TakeSpans()
	trace, err := timeline.FromSpans(spans)
	if err != nil {
		return err
	}
	const precision = 10 * time.Microsecond
	p.say("the device started in %v, and the key loaded in %v", opening.Round(precision), loading.Round(precision))
	var steps []string
	for _, span := range spans {
		if slices.Contains(span.Attributes(), schema.Kind.String(schema.KindSetup)) {
			steps = append(steps, fmt.Sprint(span.Name(), " ", span.EndTime().Sub(span.StartTime()).Round(precision)))
		}
	}
	p.say("the key's steps: %s", strings.Join(steps, ", "))
	return trace.Analyze().WriteStages(p.stderr)
}
