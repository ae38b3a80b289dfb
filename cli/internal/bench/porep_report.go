package bench

import (
	"fmt"
	"io"
	"time"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/internal/workload"
	"github.com/provegraph/provegraph/tracing/schema"
	"github.com/provegraph/provegraph/tracing/timeline"
)

// Shape counts a circuit's constraints, variables, points and non-zeros.
type Shape workload.Shape

// PoRepReport is the result of [PoRep].
type PoRepReport struct {
	Device string `json:"device"`
	PoRepOptions
	Shape Shape        `json:"shape"`
	Key   gpu.KeyStats `json:"key"`
	// KeyTime is how long the key took to make and load.
	KeyTime time.Duration `json:"key_time_ns"`
	Runs    []PoRepRun    `json:"runs"`
	// PeakResident is the most host memory that the process has had, and VRAM
	// what is in use on the first card at the end, by any process.
	PeakResident int64 `json:"peak_resident_bytes"`
	VRAM         int64 `json:"vram_bytes"`
}

// PoRepRun is one combination's times.
type PoRepRun struct {
	Mode             Mode   `json:"mode"`
	Pipeline         string `json:"pipeline"`
	SynthesisWorkers int    `json:"synthesis_workers"`
	GPUWorkers       int    `json:"gpu_workers"`
	// Partition is the time of one partition alone, and First that of the first
	// proof, from an empty graph. Steady is the time from one proof's end to
	// the next; it is zero if there was only one.
	Partition time.Duration `json:"partition_ns"`
	First     time.Duration `json:"first_ns"`
	Steady    time.Duration `json:"steady_ns"`
	// PeakResident is the most host memory that the process had had by the run's end.
	PeakResident int64            `json:"peak_resident_bytes"`
	Timeline     *timeline.Report `json:"timeline,omitempty"`
}

// record fills in the figures, from one partition alone and then the proofs.
func (r *PoRepRun) record(alone timing, proofs []timing) {
	r.Partition, r.First, r.PeakResident = alone.end, proofs[0].end, peakResident()
	if last := len(proofs) - 1; last > 0 {
		r.Steady = (proofs[last].end - r.First) / time.Duration(last)
	}
}

// WriteText writes the report as a table.
func (r *PoRepReport) WriteText(w io.Writer) error {
	rows := []string{"mode\tpipeline\tsynth\tgpu\tpartition s\tfirst s\tsteady s\tpeak GiB\tbusy\tjob gap ms\tupload GB/s\tin mutex"}
	for _, run := range r.Runs {
		rows = append(rows, fmt.Sprintf("%s\t%s\t%d\t%d\t%.2f\t%.2f\t%.2f\t%.1f\t%s", run.Mode, run.Pipeline, run.SynthesisWorkers,
			run.GPUWorkers, run.Partition.Seconds(), run.First.Seconds(), run.Steady.Seconds(),
			float64(run.PeakResident)/(1<<30), cardColumns(run.Timeline)))
	}
	return writeTable(w, fmt.Sprintf(
		"PoRep shape, %d constraints, on %s\nThe key took %.1f s to make. %s\n"+
			"%d proofs of %d partitions, %d at a time, all verified. Peak resident memory %.2f GiB; VRAM in use %.2f GiB.",
		r.Shape.Constraints, r.Device, r.KeyTime.Seconds(), keyText(r.Key), r.Proofs, r.Partitions, r.Jobs,
		float64(r.PeakResident)/(1<<30), float64(r.VRAM)/(1<<30)), rows)
}

// cardColumns gives the first card's busy share and longest gap between jobs,
// and the speed of the witnesses' uploads and their share inside the mutex.
func cardColumns(report *timeline.Report) string {
	if report == nil || len(report.Cards) == 0 {
		return "\t\t\t"
	}
	var bytes, inMutex int64
	var took time.Duration
	for _, t := range report.Transfers {
		if t.Content != schema.ContentWitness {
			continue
		}
		bytes, took = bytes+t.Bytes, took+t.Time.Total
		if t.MutexHeld {
			inMutex += t.Bytes
		}
	}
	first := report.Cards[0]
	return fmt.Sprintf("%.1f%%\t%s\t%.1f\t%.0f%%", 100*first.SteadyShare, milliseconds(first.JobGaps.Max),
		float64(bytes)/took.Seconds()/1e9, 100*float64(inMutex)/float64(bytes))
}
