package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/sourcegraph/conc/iter"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/circom"
	"github.com/provegraph/provegraph/internal/units"
	"github.com/provegraph/provegraph/internal/workload"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stages"
)

// ErrBadOptions is wrapped by the error for options that make no sense.
var ErrBadOptions = errors.New("bad benchmark settings")

// Setting is where a benchmark of whole proofs runs.
type Setting struct {
	Backend *device.Backend
	// Config gives the graph. Its device and resources are the backend's.
	Config pipelines.Config
	// Tracer receives the spans of the timed proofs. It may be nil.
	Tracer trace.TracerProvider
	// Progress hears of the key's loading. It may be nil.
	Progress device.Progress
}

// open returns a prover whose spans go to tracer, or nowhere if that is nil.
func (s Setting) open(config pipelines.Config, tracer trace.TracerProvider, options ...pipelines.Option) (*pipelines.Prover, error) {
	if tracer == nil {
		tracer = noop.NewTracerProvider()
	}
	return pipelines.Open(config, append(options, pipelines.WithBackend(s.Backend), pipelines.WithTracerProvider(tracer))...)
}

// CircuitOptions select what [Circuit] measures.
type CircuitOptions struct {
	Curve groth16.Curve `json:"-"`
	// LogSize gives the circuit 2^LogSize rows and as many variables.
	LogSize int `json:"log_size"`
	// Boolean is the share of the wires that are 0 or 1. The others are uniform.
	Boolean float64 `json:"boolean"`
	// Proofs are timed after a warm-up, Jobs at a time. Zero means 5 and 1.
	Proofs int `json:"proofs"`
	Jobs   int `json:"jobs"`
	// Committed is the share of the wires that gnark's form of the circuit commits to.
	Committed float64 `json:"committed,omitempty"`
	// Gnark also times gnark's prover on the same circuit, and package gnark's on
	// the same key. Untraced also times the prover without Setting.Tracer. They
	// take turns, a round of Jobs each.
	Gnark    bool `json:"-"`
	Untraced bool `json:"-"`
}

// CircuitReport is the result of [Circuit].
type CircuitReport struct {
	Device string `json:"device"`
	Curve  string `json:"curve"`
	CircuitOptions
	Key  KeyStats     `json:"key"`
	Rows []CircuitRow `json:"rows"`
}

// CircuitRow is one prover's times.
type CircuitRow struct {
	Prover string `json:"prover"`
	// Latency is the median time from a witness in pageable memory to its
	// verified proof. With gnark's key it includes the solver, and not the verification.
	Latency   time.Duration `json:"latency_ns"`
	PerSecond float64       `json:"proofs_per_second"`
	// Solver and WithoutSolver are the medians of the two parts of a proof with
	// gnark's key, and zero otherwise.
	Solver        time.Duration `json:"solver_ns,omitempty"`
	WithoutSolver time.Duration `json:"without_solver_ns,omitempty"`
}

type contender struct {
	name  string
	prove func(ctx context.Context, i int) error
	check func() error // of the proofs so far, if prove has not
	// parts returns the medians of the timed proofs' two parts. It may be nil.
	parts func(proofs int) (solver, rest time.Duration)
}

// Circuit proves a generated circuit, with the key loaded beforehand, and verifies every
// proof. Each has its own witness, until those fill a GiB and are used again.
func Circuit(ctx context.Context, s Setting, o CircuitOptions) (_ *CircuitReport, err error) {
	o.Curve, o.Proofs, o.Jobs = cmp.Or(o.Curve, groth16.BN254), cmp.Or(o.Proofs, 5), cmp.Or(o.Jobs, 1)
	if o.Proofs < 0 || o.Jobs < 0 {
		return nil, fmt.Errorf("%w: a count is negative", ErrBadOptions)
	}
	if !(o.Committed >= 0 && o.Committed <= 1) || o.Committed > 0 && !o.Gnark {
		return nil, fmt.Errorf("%w: the committed share must be from 0 to 1, and is only for gnark's circuit", ErrBadOptions)
	}
	circuit, err := workload.NewCircuit(o.Curve, o.LogSize, o.Boolean)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadOptions, err)
	}
	provingKey, err := circom.Setup(circuit.System)
	if err != nil {
		return nil, err
	}
	const mostScalars = 1 << 25 // a GiB
	witnesses := make([][]groth16.Scalar, max(2, min(o.Proofs, mostScalars/provingKey.Variables)))
	iter.ForEachIdx(witnesses, func(i int, witness *[]groth16.Scalar) {
		*witness = make([]groth16.Scalar, provingKey.Variables)
		circuit.Witness(*witness, workload.Stream(100+i))
	})
	loader, err := s.open(s.Config, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = loader.Close() }() // it shares the backend, so it only drains
	start := time.Now()
	key, err := loader.Load(ctx, provingKey, gpu.LoadOptions{Progress: s.Progress})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, key.Close()) }()
	stats := statsOf(key, time.Since(start))

	var contenders []contender
	for i, tracer := range []trace.TracerProvider{s.Tracer, nil} {
		if i == 1 && !o.Untraced {
			break
		}
		prover, err := s.open(s.Config, tracer)
		if err != nil {
			return nil, err
		}
		defer func() { _ = prover.Close() }() // it shares the backend, so it only drains
		contenders = append(contenders, contender{
			name: []string{"provegraph", "provegraph, untraced"}[i],
			prove: func(ctx context.Context, i int) error {
				return prove(ctx, prover, key, stages.Values{Witness: witnesses[i%len(witnesses)]})
			},
		})
	}
	if o.Gnark {
		both, done, err := gnarkContenders(ctx, s, circuit, [2][]groth16.Scalar(witnesses), o.Committed)
		if err != nil {
			return nil, fmt.Errorf("gnark: %w", err)
		}
		defer done()
		contenders = append(contenders, both...)
	}
	report := &CircuitReport{Device: s.Backend.String(), Curve: o.Curve.String(), CircuitOptions: o, Key: stats}
	report.Rows, err = race(ctx, contenders, o.Proofs, o.Jobs)
	return report, err
}

// race times the contenders. Several take turns, so that a change in the
// machine's speed falls on all alike.
func race(ctx context.Context, contenders []contender, proofs, jobs int) ([]CircuitRow, error) {
	round := proofs
	if len(contenders) > 1 {
		round = jobs
	}
	latencies, walls := make([][]time.Duration, len(contenders)), make([]time.Duration, len(contenders))
	for done := -jobs; done < proofs; {
		count, warmUp := min(round, proofs-done), done < 0
		if warmUp {
			count = jobs
		}
		for c, contender := range contenders {
			timings, err := runJobs(ctx, count, jobs, func(ctx context.Context, i int) error { return contender.prove(ctx, jobs+done+i) })
			if err == nil && contender.check != nil {
				err = contender.check()
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", contender.name, err)
			}
			if !warmUp {
				walls[c] += timings[count-1].end
				for _, t := range timings {
					latencies[c] = append(latencies[c], t.end-t.start)
				}
			}
		}
		done += count
	}
	rows := make([]CircuitRow, len(contenders))
	for c, contender := range contenders {
		rows[c] = CircuitRow{Prover: contender.name, Latency: median(latencies[c]), PerSecond: float64(proofs) / walls[c].Seconds()}
		if contender.parts != nil {
			rows[c].Solver, rows[c].WithoutSolver = contender.parts(proofs)
		}
	}
	return rows, nil
}

// WriteText writes the report as a table.
func (r *CircuitReport) WriteText(w io.Writer) error {
	rows := []string{"prover\tms a proof\tproofs/s"}
	for _, row := range r.Rows {
		rows = append(rows, fmt.Sprintf("%s\t%s\t%.2f", row.Prover, milliseconds(row.Latency), row.PerSecond))
	}
	err := writeTable(w, fmt.Sprintf("%s, 2^%d rows, %.0f%% boolean wires, on %s\n%s\n%d proofs, %d at a time, all verified.",
		r.Curve, r.LogSize, 100*r.Boolean, r.Device, keyText(r.Key), r.Proofs, r.Jobs), rows)
	if err != nil {
		return err
	}
	return r.writeSolverTimes(w)
}

// KeyStats says what a key takes on a card, in bytes, and took to load.
type KeyStats struct {
	Resident    int64         `json:"resident_bytes"`
	Precomputed int64         `json:"precomputed_bytes"`
	Streamed    int64         `json:"streamed_bytes"`
	HostWitness bool          `json:"host_witness"`
	Workspace   int64         `json:"workspace_bytes"`
	LoadTime    time.Duration `json:"load_time_ns"`
}

func statsOf(key *gpu.Key, loadTime time.Duration) KeyStats {
	s := key.Resident().Stats()
	return KeyStats{s.Resident, s.Precomputed, s.Streamed, s.PinnedVectors > 0, s.Workspace, loadTime}
}

func keyText(k KeyStats) string {
	text := fmt.Sprintf("The key loaded in %.2f s", k.LoadTime.Seconds())
	if k.Resident == 0 {
		return text + "."
	}
	return fmt.Sprintf("%s: %s on the card (%s precomputed), %s streamed.",
		text, units.Bytes(k.Resident), units.Bytes(k.Precomputed), units.Bytes(k.Streamed))
}
