package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/pipelines/family"
	"github.com/provegraph/provegraph/stage"
)

// InputsOptions select what [Inputs] measures.
type InputsOptions struct {
	// Key has not been opened. The caller closes it.
	Key    family.Key     `json:"-"`
	Inputs []family.Input `json:"-"`
	// Proofs are timed after a warm-up, Jobs at a time. They take the inputs in turn.
	Proofs int `json:"proofs"`
	Jobs   int `json:"jobs"`
}

// InputsReport is the result of [Inputs].
type InputsReport struct {
	Device string `json:"device"`
	InputsOptions
	Distinct int `json:"distinct_inputs"`
	// Alone is the median time from an input's file to its verified proof, with nothing else running.
	Alone     time.Duration `json:"alone_ns"`
	PerSecond float64       `json:"proofs_per_second"`
}

// Inputs proves a user's own inputs, reads each from its file every time, and verifies every proof.
func Inputs(ctx context.Context, s Setting, o InputsOptions) (_ *InputsReport, err error) {
	if o.Proofs < 0 || o.Jobs < 0 {
		return nil, fmt.Errorf("%w: a count is negative", ErrBadOptions)
	}
	key, err := o.Key.Open(ctx)
	if err != nil {
		return nil, err
	}
	g, err := family.Start(s.Config, cmp.Or[trace.TracerProvider](s.Tracer, noop.NewTracerProvider()), pipelines.WithBackend(s.Backend))
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, g.Close()) }()
	if err := o.Key.Load(ctx, g, s.Progress); err != nil {
		return nil, err
	}
	o.Jobs = cmp.Or(o.Jobs, g.Window(key))
	o.Proofs = cmp.Or(o.Proofs, max(len(o.Inputs), 4*o.Jobs))
	one := func(ctx context.Context, i int) error { return proveInput(ctx, g, o.Key, o.Inputs[i%len(o.Inputs)]) }

	r := &InputsReport{Device: s.Backend.String(), InputsOptions: o, Distinct: min(len(o.Inputs), o.Proofs)}
	if r.Alone, err = measure(min(o.Proofs, 5), func() error { return one(ctx, 0) }); err != nil {
		return nil, err
	}
	rows, err := race(ctx, []contender{{name: "proving", prove: one}}, o.Proofs, o.Jobs)
	if err != nil {
		return nil, err
	}
	r.PerSecond = rows[0].PerSecond
	return r, nil
}

func proveInput(ctx context.Context, g *family.Graphs, key family.Key, in family.Input) error {
	witness, err := key.Read(ctx, in)
	if err != nil {
		return err
	}
	defer func() { _ = witness.Close() }()
	if err := witness.Check(); err != nil {
		return err
	}
	proof, err := witness.Prove(ctx, g, stage.Normal)
	if err != nil {
		return fmt.Errorf("%s: %w", in.Path, err)
	}
	if !proof.Verified {
		return errUnverified
	}
	return nil
}

// WriteText writes the report as a table.
func (r *InputsReport) WriteText(w io.Writer) error {
	return writeTable(w, fmt.Sprintf("%d proofs of %d different inputs on %s, all verified.", r.Proofs, r.Distinct, r.Device), []string{
		"ms a proof, alone\tproofs/s\tat a time", fmt.Sprintf("%s\t%.2f\t%d", milliseconds(r.Alone), r.PerSecond, r.Jobs),
	})
}
