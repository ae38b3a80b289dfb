package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/workload"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

// MixedOptions select what [Mixed] runs.
type MixedOptions struct {
	// LogSize is that of the largest keys, one on each curve. Others have a
	// quarter, a sixteenth and a sixty-fourth of their rows. Zero means 18.
	LogSize int `json:"log_size"`
	// Count jobs run, Jobs at a time. Zero means 2,000 and 8.
	Count int `json:"count"`
	Jobs  int `json:"jobs"`
}

// MixedReport is the result of [Mixed].
type MixedReport struct {
	Device string `json:"device"`
	MixedOptions
	Keys   int          `json:"keys"`
	Rounds []MixedRound `json:"rounds"`
}

// MixedRound is the state after a fifth of the jobs. Its counts are totals so far.
type MixedRound struct {
	Time time.Duration `json:"time_ns"`
	// Verified counts proofs, of which a job has one or two. Cancelled and
	// Refused count jobs, the latter those with a bad witness.
	Verified  int64 `json:"verified"`
	Cancelled int64 `json:"cancelled"`
	Refused   int64 `json:"refused"`
	// KeyLoads is how often a key was put on a card.
	KeyLoads int   `json:"key_loads"`
	Resident int64 `json:"resident_bytes"`
	VRAM     int64 `json:"vram_bytes"`
}

// mixedKey is a key with a good and a bad witness.
type mixedKey struct {
	*pipelines.Key
	good, bad []groth16.Scalar
}

type mixed struct {
	prover                       *pipelines.Prover
	keys                         []mixedKey
	verified, cancelled, refused atomic.Int64
}

// Mixed runs jobs of every kind through one prover, and watches its memory: both
// curves, several keys, sizes and priorities, cancellations and bad witnesses. It
// fails if any job ends otherwise than it should, or a token is not returned.
func Mixed(ctx context.Context, s Setting, o MixedOptions) (_ *MixedReport, err error) {
	const rounds, sizes = 5, 4
	o.LogSize, o.Count, o.Jobs = cmp.Or(o.LogSize, 18), cmp.Or(o.Count, 2000), cmp.Or(o.Jobs, 8)
	if o.Count < 0 || o.Jobs < 0 || o.LogSize < 2*sizes {
		return nil, fmt.Errorf("%w: the counts must not be negative, and the size at least 2^%d", ErrBadOptions, 2*sizes)
	}
	m := new(mixed)
	if m.prover, err = s.open(s.Config, s.Tracer); err != nil {
		return nil, err
	}
	defer func() {
		err = errors.Join(err, m.prover.Close())
		for _, key := range m.keys {
			err = errors.Join(err, key.Close())
		}
	}()
	for i := range 2 * sizes {
		if err := m.addKey(ctx, curve.All()[i%2], o.LogSize-i/2*2); err != nil {
			return nil, err
		}
	}

	report, start := &MixedReport{Device: s.Backend.String(), MixedOptions: o, Keys: len(m.keys)}, time.Now()
	for round := range rounds {
		first := round * o.Count / rounds
		if _, err := runJobs(ctx, (round+1)*o.Count/rounds-first, o.Jobs, func(ctx context.Context, i int) error {
			return m.job(ctx, first+i)
		}); err != nil {
			return nil, err
		}
		for _, pool := range s.Backend.Pools() {
			if stats := pool.Stats(); stats.Used != 0 {
				return nil, fmt.Errorf("no job is running, and %d tokens of %s are in use", stats.Used, stats.Resource.Name)
			}
		}
		r := MixedRound{
			Time: time.Since(start), Verified: m.verified.Load(), Cancelled: m.cancelled.Load(), Refused: m.refused.Load(),
			Resident: resident(), VRAM: vramInUse(s.Backend),
		}
		for _, key := range m.keys {
			r.KeyLoads += key.Loads()
		}
		report.Rounds = append(report.Rounds, r)
	}
	return report, nil
}

func (m *mixed) addKey(ctx context.Context, c groth16.Curve, logSize int) error {
	provingKey, good, err := workload.Trial(c, logSize)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrBadOptions, err)
	}
	key, err := m.prover.LoadProvingKey(ctx, provingKey, nil)
	if err != nil {
		return err
	}
	bad := slices.Clone(good)
	bad[len(bad)-1][0] ^= 2
	m.keys = append(m.keys, mixedKey{key, good, bad})
	return nil
}

// job runs job i. Three keys are in use at a time, and one of them changes every
// fifty jobs.
func (m *mixed) job(ctx context.Context, i int) error {
	random := rand.New(rand.NewPCG(uint64(i), 0))
	key := m.keys[(i/50+random.IntN(3))%len(m.keys)]
	bad, cancelled := i%100 == 7, i%10 == 3
	sources := []stages.Source{stages.Values{Witness: key.good}, copied(key.good)}[random.IntN(2):]
	if bad {
		sources[0] = stages.Values{Witness: key.bad}
	}
	own := ctx
	if cancelled {
		var cancel context.CancelFunc
		own, cancel = context.WithTimeout(ctx, time.Duration(random.Int64N(int64(20*time.Millisecond))))
		defer cancel()
	}

	priority := []stage.Priority{stage.Normal, stage.Normal, stage.Urgent}[random.IntN(3)]
	results, err := m.prover.ProveAll(own, key.Key, sources, pipelines.WithPriority(priority))
	switch {
	case bad && errors.Is(err, stages.ErrUnsatisfied):
		m.refused.Add(1)
	case cancelled && errors.Is(err, context.DeadlineExceeded):
		m.cancelled.Add(1)
	case err != nil:
		return fmt.Errorf("job %d: %w", i, err)
	}
	for _, r := range results {
		if err := groth16.Verify(key.Groth16().VerifyingKey, key.good[1:1+key.Groth16().Public], r.Proof); err != nil || bad {
			return fmt.Errorf("job %d gave a wrong proof", i)
		}
		m.verified.Add(1)
	}
	return nil
}

// copied is a witness that goes through a pooled buffer.
type copied []groth16.Scalar

func (copied) Rows() int              { return 0 }
func (c copied) Again() stages.Source { return c }

func (c copied) Synthesize(_ context.Context, _ *groth16.ProvingKey, dst stages.Values) error {
	copy(dst.Witness, c)
	return nil
}

// WriteText writes the report as a table.
func (r *MixedReport) WriteText(w io.Writer) error {
	rows := []string{"after s\tverified\tcancelled\trefused\tkey loads\tresident MiB\tVRAM MiB"}
	for _, round := range r.Rounds {
		rows = append(rows, fmt.Sprintf("%.1f\t%d\t%d\t%d\t%d\t%d\t%d", round.Time.Seconds(),
			round.Verified, round.Cancelled, round.Refused, round.KeyLoads, round.Resident>>20, round.VRAM>>20))
	}
	return writeTable(w, fmt.Sprintf("%d jobs, %d at a time, against %d keys of up to 2^%d rows, on %s\nEach ended as it should.",
		r.Count, r.Jobs, r.Keys, r.LogSize, r.Device), rows)
}
