package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/internal/filecoin/sector"
	"github.com/provegraph/provegraph/internal/units"
	"github.com/provegraph/provegraph/stage"
)

// FilecoinOptions select what [Filecoin] measures.
type FilecoinOptions struct {
	Sector string   `json:"sector"`
	Kinds  []string `json:"-"`
	// Proofs is how many of each kind are timed after the first.
	Proofs int `json:"proofs"`
	// Params has the keys. Without it they are made in memory.
	Params string `json:"-"`
	// Unprepared leaves the keys that are made in memory without prepared points.
	Unprepared bool `json:"unprepared,omitempty"`
	// Out, unless it is empty, gets CIRCUIT-SEED.bin for each proof, and the verifying keys.
	Out string `json:"-"`
	// Warn hears each key's warning, which may be empty.
	Warn func(string) `json:"-"`
}

// FilecoinReport is the result of [Filecoin].
type FilecoinReport struct {
	Device string `json:"device"`
	FilecoinOptions
	Runs []FilecoinRun `json:"runs"`
}

// FilecoinRun has the times of one kind of proof, each from a request to its verified proof.
type FilecoinRun struct {
	Circuit string `json:"circuit"`
	// NetworkKey says that the key has the digest that Filecoin publishes.
	NetworkKey bool `json:"network_key"`
	// Prepared says that the proofs used prepared points.
	Prepared bool          `json:"prepared"`
	KeyTime  time.Duration `json:"key_time_ns"`
	// First is the first proof's time, which has the device to itself and finds no memory ready.
	First time.Duration `json:"first_ns"`
	// Times are those of the later proofs. For sealing they are the gaps between the ends of
	// proofs that run two at a time. For a PoSt they are latencies.
	Times  []time.Duration `json:"times_ns"`
	Method string          `json:"method"`
	// PeakResident is the most host memory that the process has had by the end of the run.
	PeakResident int64 `json:"peak_resident_bytes"`
}

// Filecoin proves examples of Filecoin's real circuits.
func Filecoin(ctx context.Context, s Setting, o FilecoinOptions) (_ *FilecoinReport, err error) {
	if o.Proofs < 1 {
		return nil, badOptions("there must be at least one proof")
	}
	circuits := map[sector.Kind]sector.Circuit{}
	for _, kind := range o.Kinds {
		c, err := sector.Parse(kind, o.Sector)
		if err != nil {
			return nil, badOptions("%w", err)
		}
		circuits[c.Kind] = c
	}
	defer debug.SetGCPercent(debug.SetGCPercent(25)) // else garbage may grow as large as a development key's table
	b := &filecoinBench{Setting: s, report: FilecoinReport{Device: s.Backend.String(), FilecoinOptions: o}}

	// The WinningPoSt's key comes first, as in the service, and stays beside the others.
	if c, wanted := circuits[sector.Winning]; wanted {
		if b.winning, err = b.load(ctx, c); err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, b.winning.close()) }()
	}
	for _, kind := range []sector.Kind{sector.PoRep, sector.Winning, sector.Snap, sector.Window} {
		c, wanted := circuits[kind]
		switch _, withPoRep := circuits[sector.PoRep]; {
		case !wanted:
		case kind != sector.Winning:
			err = b.run(ctx, c)
		case !withPoRep:
			err = b.oneByOne(ctx, b.winning)
		}
		if err != nil {
			return nil, fmt.Errorf("%v: %w", c, err)
		}
	}
	return &b.report, nil
}

type filecoinBench struct {
	Setting
	winning *filecoinKey // nil unless it is wanted
	report  FilecoinReport
}

func (b *filecoinBench) run(ctx context.Context, c sector.Circuit) (err error) {
	key, err := b.load(ctx, c)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, key.close()) }()
	if c.Kind == sector.Window {
		return b.oneByOne(ctx, key)
	}
	requests, err := examples(c, 1, b.report.Proofs+2)
	if err != nil {
		return err
	}
	_, ends, err := runJobs(ctx, len(requests), 2, func(ctx context.Context, i int) error { return b.prove(ctx, key, requests[i], stage.Low) })
	if err != nil {
		return err
	}
	b.record(key, "steady state", steadyGaps(ends))
	if c.Kind == sector.PoRep && b.winning != nil {
		return b.overtake(ctx, key, uint64(1+len(requests)))
	}
	return nil
}

// steadyGaps returns the times between the ends of proofs. It leaves out the last proof, which has no successor to slow it.
func steadyGaps(ends []time.Duration) (gaps []time.Duration) {
	for i := 1; i < len(ends)-1; i++ {
		gaps = append(gaps, ends[i]-ends[i-1])
	}
	return gaps
}

func (b *filecoinBench) oneByOne(ctx context.Context, key *filecoinKey) error {
	requests, err := examples(key.Circuit(), 1, b.report.Proofs)
	if err != nil {
		return err
	}
	times, _, err := runJobs(ctx, len(requests), 1, func(ctx context.Context, i int) error { return b.prove(ctx, key, requests[i], stage.Normal) })
	b.record(key, "one at a time", times)
	return err
}

// overtake makes WinningPoSts for as long as one PoRep runs, after pauses that vary so
// that they meet it in different stages.
func (b *filecoinBench) overtake(ctx context.Context, porep *filecoinKey, seed uint64) error {
	const most = 24
	background, errPoRep := examples(porep.Circuit(), seed, 1)
	requests, errWinning := examples(b.winning.Circuit(), 1, most)
	if err := errors.Join(errPoRep, errWinning); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- b.prove(ctx, porep, background[0], stage.Low) }()
	var times []time.Duration
	var err error
	for i := 0; i < most && err == nil && (i == 0 || len(ended) == 0); i++ {
		time.Sleep(porep.first / most * time.Duration(2+i%5) / 4)
		start := time.Now()
		err = b.prove(ctx, b.winning, requests[i], stage.Urgent)
		times = append(times, time.Since(start))
	}
	if err := errors.Join(err, <-ended); err != nil {
		return err
	}
	b.record(b.winning, "during a PoRep", times)
	return nil
}

func (b *filecoinBench) record(key *filecoinKey, method string, times []time.Duration) {
	b.report.Runs = append(b.report.Runs, FilecoinRun{
		Circuit: key.Circuit().String(), NetworkKey: key.Warning() == "", Prepared: key.loaded.Plan().Takes(gpu.PreparedPoints), KeyTime: key.loadTime,
		First: key.first, Times: times, Method: method, PeakResident: peakResident(),
	})
}

// peakResident returns the most host memory that the process has had, or 0 where the system does not say.
func peakResident() int64 {
	status, _ := os.ReadFile("/proc/self/status")
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int64
	_, _ = fmt.Sscan(line, &kibibytes)
	return kibibytes << 10
}

// Text has a table of the runs.
func (r *FilecoinReport) Text() string {
	text := "From the request to the verified proof, on " + r.Device + "\n\ncircuit\tkey\tprepared\tkey s\tfirst s\tthen\tproofs\tmean s\tworst s\tpeak host memory\n"
	for _, run := range r.Runs {
		var total time.Duration
		for _, t := range run.Times {
			total += t
		}
		text += fmt.Sprintf("%s\t%s\t%s\t%.1f\t%.3f\t%s\t%d\t%.3f\t%.3f\t%s\n",
			run.Circuit, map[bool]string{true: "the network's", false: "DEVELOPMENT"}[run.NetworkKey],
			map[bool]string{true: "yes", false: "no"}[run.Prepared], run.KeyTime.Seconds(), run.First.Seconds(),
			run.Method, len(run.Times), total.Seconds()/float64(len(run.Times)), slices.Max(run.Times).Seconds(), units.Bytes(run.PeakResident))
	}
	return text
}
