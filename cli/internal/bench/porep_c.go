package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/provegraph/provegraph/groth16/bellman"
	"github.com/provegraph/provegraph/internal/capi"
	"github.com/provegraph/provegraph/internal/units"
	"github.com/provegraph/provegraph/internal/workload"
	"github.com/provegraph/provegraph/pipelines"
)

// The modes of [PoRepThroughC]'s runs.
const (
	// oneCall passes a proof's partitions as one batch, as bellperson does.
	oneCall Mode = "call"
	// startFinalize starts each by itself and then finalizes them, as cuzk does.
	startFinalize Mode = "start-finalize"
)

// CReport is the result of [PoRepThroughC]. Its KeyTime runs from opening the
// file until the key is on the device.
type CReport struct {
	PoRepReport
	Path string `json:"path"`
	// LoadResident is the most host memory that the process had had by then.
	LoadResident int64 `json:"load_resident_bytes"`
	// CallerBytes is the part of PeakResident that holds the caller's assignments.
	CallerBytes int64 `json:"caller_bytes"`
}

// WriteText writes the report as a table.
func (r *CReport) WriteText(w io.Writer) error {
	rows := []string{"form\tpartition s\tfirst s\tsteady s\tbusy\tjob gap ms\tupload GB/s\tin mutex"}
	for _, run := range r.Runs {
		rows = append(rows, fmt.Sprintf("%s\t%.2f\t%.2f\t%.2f\t%s",
			run.Mode, run.Partition.Seconds(), run.First.Seconds(), run.Steady.Seconds(), cardColumns(run.Timeline)))
	}
	return writeTable(w, fmt.Sprintf(
		"PoRep shape, %d constraints, through the C interface from pageable memory, on %s\n"+
			"%s took %.1f s to load, with a peak resident memory of %s. %s\n"+
			"%d proofs of %d partitions, %d at a time, all verified. Peak resident memory %s, of which the caller's %s; VRAM in use %s.",
		r.Shape.Constraints, r.Device, r.Path, r.KeyTime.Seconds(), units.Bytes(r.LoadResident), keyText(r.Key),
		r.Proofs, r.Partitions, r.Jobs, units.Bytes(r.PeakResident), units.Bytes(r.CallerBytes), units.Bytes(r.VRAM)), rows)
}

// PoRepThroughC is [PoRep] through the code behind the C library, in both of its
// forms, from assignments in pageable memory. The key is a file that
// [WritePoRepParams] wrote at the same scale. The options may not list modes,
// pipelines or GPU workers.
func PoRepThroughC(ctx context.Context, s Setting, o PoRepOptions, path string) (_ *CReport, err error) {
	if len(o.Modes)+len(o.Pipelines)+len(o.GPUWorkers) > 0 {
		return nil, fmt.Errorf("%w: the C interface is timed on one graph, without modes, pipelines or GPU workers to compare", ErrBadOptions)
	}
	if err := o.complete(s); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadOptions, err)
	}
	circuit, err := workload.NewPoRep(o.Scale)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadOptions, err)
	}
	vk, err := bellman.ReadVerifyingKey(path)
	if err != nil {
		return nil, err
	}
	c, err := newCaller(circuit, vk)
	if err != nil {
		return nil, err
	}
	c.library = capi.New(func() (*pipelines.Prover, error) {
		return s.open(withWorkers(s.Config, o.SynthesisWorkers, 0), s.Tracer)
	})
	defer func() { err = errors.Join(err, c.close()) }()

	report := &CReport{Path: path, CallerBytes: int64(len(c.memory))}
	giveBack, err := setAside(s.Backend, "the caller's assignments", report.CallerBytes)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, giveBack()) }()

	report.Device, report.PoRepOptions, report.Shape = s.Backend.String(), o, Shape(circuit.Shape())
	start := time.Now()
	if err := c.library.CreateSRS(&c.key, path, false); err != nil {
		return nil, err
	}
	if report.Key, err = c.library.Load(ctx, c.batch(0, 1), &c.key); err != nil {
		return nil, fmt.Errorf("loading a key for scale %g: %w", o.Scale, err)
	}
	report.KeyTime, report.LoadResident = time.Since(start), peakResident()

	if err := c.synthesize(ctx, circuit); err != nil {
		return nil, err
	}
	for _, mode := range []Mode{oneCall, startFinalize} {
		run, err := c.run(ctx, mode, o)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", mode, err)
		}
		report.Runs = append(report.Runs, run)
	}
	report.PeakResident, report.VRAM = peakResident(), vramInUse(s.Backend)
	return report, nil
}

// run times one partition alone and then the proofs, and verifies them afterwards.
func (c *caller) run(ctx context.Context, mode Mode, o PoRepOptions) (PoRepRun, error) {
	run := PoRepRun{Mode: mode}
	measure := func(count, partitions int) ([]timing, error) {
		proofs := make([]capi.Proof, count*partitions)
		timings, err := runJobs(ctx, count, o.Jobs, func(ctx context.Context, job int) error {
			return c.prove(ctx, mode, job*partitions, proofs[job*partitions:][:partitions])
		})
		if err == nil && o.Timeline != nil {
			run.Timeline, err = o.Timeline()
		}
		if err != nil {
			return nil, err
		}
		return timings, c.verify(proofs)
	}
	alone, err := measure(1, 1)
	if err != nil {
		return run, err
	}
	timings, err := measure(o.Proofs, o.Partitions)
	if err != nil {
		return run, err
	}
	run.record(alone[0], timings)
	return run, nil
}
