package bench

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sourcegraph/conc/iter"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/units"
	"github.com/provegraph/provegraph/internal/workload"
	"github.com/provegraph/provegraph/stages"
)

// CircuitOptions select what [Circuit] measures.
type CircuitOptions struct {
	Curve curve.Curve `json:"-"`
	// LogSize gives the circuit 2^LogSize rows and as many variables.
	LogSize int `json:"log_size"`
	// Boolean is the share of the wires that are 0 or 1. The others are uniform.
	Boolean float64 `json:"boolean"`
	// Proofs are timed after a warm-up, Jobs at a time.
	Proofs int `json:"proofs"`
	Jobs   int `json:"jobs"`
	// Committed is the share of the wires that gnark's form of the circuit commits to.
	Committed float64 `json:"committed,omitempty"`
	// Gnark also times gnark's prover on the same circuit, and package gnark's on
	// the same key. They take turns, a round of Jobs each.
	Gnark bool `json:"-"`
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
	prove job
	check func() error // of the proofs so far, if prove has not
	// parts returns the medians of the timed proofs' two parts. It may be nil.
	parts func(proofs int) (solver, rest time.Duration)
}

// generate returns a circuit of 2^logSize rows, with its key and so many witnesses.
func generate(c curve.Curve, logSize int, boolean float64, count int) (*workload.Circuit, *groth16.ProvingKey, [][]curve.Scalar, error) {
	circuit, err := workload.NewCircuit(c, logSize, boolean)
	if err != nil {
		return nil, nil, nil, badOptions("%w", err)
	}
	const mostScalars = 1 << 25 // a GiB
	witnesses := make([][]curve.Scalar, max(2, min(count, mostScalars>>logSize)))
	iter.ForEachIdx(witnesses, func(i int, witness *[]curve.Scalar) {
		*witness = make([]curve.Scalar, circuit.System.Variables)
		circuit.Witness(*witness, workload.Stream(100+i))
	})
	key, err := circom.Setup(circuit.System)
	return circuit, key, witnesses, err
}

// Circuit proves a generated circuit, with the key loaded beforehand, and verifies every
// proof. Each has its own witness, until those fill a GiB and are used again.
func Circuit(ctx context.Context, s Setting, o CircuitOptions) (_ *CircuitReport, err error) {
	if o.Proofs < 1 || o.Jobs < 1 {
		return nil, badOptions("there must be at least one proof and one job")
	}
	if !(o.Committed >= 0 && o.Committed <= 1) || o.Committed > 0 && !o.Gnark {
		return nil, badOptions("the committed share must be from 0 to 1, and is only for gnark's circuit")
	}
	circuit, provingKey, witnesses, err := generate(o.Curve, o.LogSize, o.Boolean, o.Proofs)
	if err != nil {
		return nil, err
	}
	g, err := s.start()
	if err != nil {
		return nil, err
	}
	defer func() { _ = g.Close() }()
	start := time.Now()
	key, err := g.Load(ctx, provingKey, gpu.LoadOptions{Progress: s.Progress})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, key.Close()) }()
	report := &CircuitReport{Device: s.Backend.String(), Curve: o.Curve.String(), CircuitOptions: o, Key: statsOf(key, time.Since(start))}

	contenders := []contender{{name: "provegraph", prove: func(ctx context.Context, i int) error {
		result, err := g.Prove(ctx, key, stages.Values{Witness: witnesses[i%len(witnesses)]})
		return checked(result.Verified, err)
	}}}
	if o.Gnark {
		both, done, err := gnarkContenders(ctx, s, circuit, [2][]curve.Scalar(witnesses), o.Committed)
		if err != nil {
			return nil, fmt.Errorf("gnark: %w", err)
		}
		defer done()
		contenders = append(contenders, both...)
	}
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
			times, ends, err := runJobs(ctx, count, jobs, func(ctx context.Context, i int) error { return contender.prove(ctx, jobs+done+i) })
			if err == nil && contender.check != nil {
				err = contender.check()
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", contender.name, err)
			}
			if !warmUp {
				walls[c] += ends[count-1]
				latencies[c] = append(latencies[c], times...)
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

// Text has a table of the provers, and with gnark's key another of their solvers.
func (r *CircuitReport) Text() string {
	text := fmt.Sprintf("%s, 2^%d rows, %.0f%% boolean wires, on %s\n%s\n%d proofs, %d at a time, all verified.\n\nprover\tms a proof\tproofs/s\n",
		r.Curve, r.LogSize, 100*r.Boolean, r.Device, keyText(r.Key), r.Proofs, r.Jobs)
	for _, row := range r.Rows {
		text += fmt.Sprintf("%s\t%s\t%.2f\n", row.Prover, milliseconds(row.Latency), row.PerSecond)
	}
	if !r.Gnark {
		return text
	}
	text += "\nWith gnark's key."
	if r.Committed > 0 {
		text += fmt.Sprintf(" Its circuit commits to %.0f%% of the wires, which is part of solving.", 100*r.Committed)
	}
	text += "\n\nprover\tms in the solver\tms without it\ttimes gnark's speed\n"
	gnarks := r.Rows[1].WithoutSolver
	for _, row := range r.Rows[1:] {
		text += fmt.Sprintf("%s\t%s\t%s\t%.1f\n", row.Prover, milliseconds(row.Solver), milliseconds(row.WithoutSolver), gnarks.Seconds()/row.WithoutSolver.Seconds())
	}
	return text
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
