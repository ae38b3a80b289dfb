// Package tune searches for the configuration that proves some inputs fastest.
package tune

import (
	"bytes"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/pipelines"
)

// A Bench times configurations.
type Bench interface {
	// Rate returns the verified proofs a second of one run.
	Rate(ctx context.Context, config pipelines.Config) (float64, error)
	// Advice returns the setting that the trace of one run says to change, or "".
	Advice(ctx context.Context, config pipelines.Config) (string, error)
	// RunsLeft estimates how many more runs there is time for.
	RunsLeft() int
}

// Report is the result of [Search].
type Report struct {
	// Before and After are mean proofs a second. They are equal if nothing has changed.
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	// Noise is the share by which a change had to win.
	Noise   float64  `json:"noise"`
	Changes []string `json:"changes"`
	Trials  []Trial  `json:"trials"`
	// Complete says that the search ended before its time did.
	Complete bool             `json:"complete"`
	Config   pipelines.Config `json:"-"`
}

// A Trial is one change, made on top of those that had been kept by then.
type Trial struct {
	Change string `json:"change"`
	// Rate is zero if the change does not fit the machine.
	Rate float64 `json:"proofs_per_second"`
	Kept bool    `json:"kept"`
}

const (
	// Each rate that decides anything is the mean of so many runs.
	repeats    = 3
	leastNoise = 0.02
)

type search struct {
	bench Bench
	space Space
	Report
	rates []float64 // of Config
	tried map[string]bool
}

// Search starts from a configuration, and keeps each change that wins by more than the noise. In
// the end it times the first and the last in turn, and goes back to the first unless the gain holds.
func Search(ctx context.Context, bench Bench, space Space, start pipelines.Config) (_ *Report, err error) {
	s := &search{bench: bench, space: space, Report: Report{Config: start}, tried: map[string]bool{}}
	if s.rates, err = s.repeat(ctx, start, repeats); err != nil {
		return nil, err
	}
	s.isNew(start)
	s.Before, s.Noise = mean(s.rates), max(leastNoise, spread(s.rates))
	for improved := true; improved; {
		if improved, err = s.improve(ctx); err != nil {
			return nil, err
		}
	}
	s.After = s.Before
	if s.Changes == nil {
		return &s.Report, nil
	}
	var before, after []float64
	for range repeats {
		first, errFirst := bench.Rate(ctx, start)
		last, errLast := bench.Rate(ctx, s.Config)
		if err := errors.Join(errFirst, errLast); err != nil {
			return nil, err
		}
		before, after = append(before, first), append(after, last)
	}
	s.Before, s.After = mean(before), mean(after)
	if !s.wins(after, before) {
		s.Config, s.Changes, s.After = start, nil, s.Before
	}
	return &s.Report, nil
}

// improve tries changes until one is kept.
func (s *search) improve(ctx context.Context) (bool, error) {
	// A trial may need its repeats, and then the last comparison needs its own.
	hasTime := func() bool { return s.bench.RunsLeft() > 3*repeats }
	if !hasTime() {
		return false, nil
	}
	advice, err := s.bench.Advice(ctx, s.Config)
	if err != nil {
		return false, err
	}
	for _, c := range s.space.changes(s.Config, advice) {
		if !s.isNew(c.config) {
			continue
		}
		if !hasTime() {
			return false, nil
		}
		rates, err := s.repeat(ctx, c.config, 1)
		if err == nil && rates[0] > mean(s.rates)*(1+s.Noise/2) {
			rates, err = s.repeat(ctx, c.config, repeats) // anew, since the first was picked for being high
		}
		if err != nil && !errors.Is(err, graph.ErrNeverFits) && !errors.As(err, new(*pipelines.ConfigError)) {
			return false, err
		}
		kept := len(rates) == repeats && s.wins(rates, s.rates)
		s.Trials = append(s.Trials, Trial{c.name, mean(rates), kept})
		if kept {
			s.Config, s.rates, s.Changes = c.config, rates, append(s.Changes, c.name)
			return true, nil
		}
	}
	s.Complete = true
	return false, nil
}

func (s *search) wins(rates, others []float64) bool {
	return slices.Min(rates) > slices.Max(others) && mean(rates) > mean(others)*(1+s.Noise)
}

func (s *search) isNew(config pipelines.Config) bool {
	var text bytes.Buffer
	if config.WriteYAML(&text) != nil || s.tried[text.String()] {
		return false
	}
	s.tried[text.String()] = true
	return true
}

func (s *search) repeat(ctx context.Context, config pipelines.Config, n int) (rates []float64, _ error) {
	for range n {
		rate, err := s.bench.Rate(ctx, config)
		if err != nil {
			return nil, err
		}
		rates = append(rates, rate)
	}
	return rates, nil
}

func mean(rates []float64) (mean float64) {
	for _, rate := range rates {
		mean += rate / float64(len(rates))
	}
	return mean
}

func spread(rates []float64) float64 {
	return math.Abs(slices.Max(rates)-slices.Min(rates)) / mean(rates)
}
