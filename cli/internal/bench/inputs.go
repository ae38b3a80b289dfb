package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/pipelines/family"
	"github.com/provegraph/provegraph/service"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/stage"
)

// InputsOptions select what [Inputs] measures.
type InputsOptions struct {
	// The caller opens Key, and closes it.
	Key    family.Key     `json:"-"`
	Inputs []family.Input `json:"-"`
	// Proofs are timed after a warm-up, Jobs at a time. They take the inputs in turn.
	Proofs int `json:"proofs"`
	Jobs   int `json:"jobs"`
	// ServiceDir, if set, is on the disk for a service's queue. The inputs then also go
	// through that service, which reads the key at KeyPath.
	ServiceDir string `json:"-"`
	KeyPath    string `json:"-"`
}

// InputsReport is the result of [Inputs].
type InputsReport struct {
	Device string `json:"device"`
	InputsOptions
	Distinct int `json:"distinct_inputs"`
	// Alone is the median time from an input's file to its verified proof, with nothing else running.
	Alone     time.Duration `json:"alone_ns"`
	PerSecond float64       `json:"proofs_per_second"`
	Service   *Throughput   `json:"service,omitempty"`
}

// Inputs proves a user's own inputs, reads each from its file every time, and verifies every proof.
func Inputs(ctx context.Context, s Setting, o InputsOptions) (_ *InputsReport, err error) {
	if o.Proofs < 0 || o.Jobs < 0 {
		return nil, fmt.Errorf("%w: a count is negative", ErrBadOptions)
	}
	g, err := family.Start(s.Config, pipelines.WithTracerProvider(cmp.Or[trace.TracerProvider](s.Tracer, noop.NewTracerProvider())), pipelines.WithBackend(s.Backend))
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, g.Close()) }()
	if err := o.Key.Load(ctx, g, s.Progress); err != nil {
		return nil, err
	}
	o.Jobs = cmp.Or(o.Jobs, g.Window(o.Key))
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
	if r.PerSecond = rows[0].PerSecond; o.ServiceDir != "" {
		r.Service = new(Throughput)
		*r.Service, err = serveInputs(ctx, s, o)
	}
	return r, err
}

func serveInputs(ctx context.Context, s Setting, o InputsOptions) (_ Throughput, err error) {
	dir, err := os.MkdirTemp(o.ServiceDir, "provegraph-bench-")
	if err != nil {
		return Throughput{}, fmt.Errorf("%w: %w", ErrBadOptions, err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	calculator, options := o.Inputs[0].Calculator, service.Options{Keys: dir}
	if calculator.Command != nil {
		options.Calculators = map[string][]string{serviceKey: calculator.Command}
	}
	for extension, path := range map[string]string{".zkey": o.KeyPath, ".wasm": calculator.Path} {
		if path == "" {
			continue
		}
		path, err := filepath.Abs(path)
		if err = cmp.Or(err, os.Symlink(path, filepath.Join(dir, serviceKey+extension))); err != nil {
			return Throughput{}, err
		}
	}
	inputs := make([][]byte, min(len(o.Inputs), o.Proofs))
	for i := range inputs {
		if inputs[i], err = os.ReadFile(o.Inputs[i].Path); err != nil {
			return Throughput{}, err
		}
	}
	return s.throughService(ctx, options, load{lanes: o.Jobs, count: o.Proofs}, inputs, func(_ int, proof *api.Proof) error {
		if !proof.Verified {
			return errUnverified
		}
		return nil
	})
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
	rows := []string{"through\tproofs/s", fmt.Sprintf("the library\t%.2f", r.PerSecond)}
	if r.Service != nil {
		rows = append(rows, fmt.Sprintf("the service\t%.2f", r.Service.PerSecond))
	}
	return writeTable(w, fmt.Sprintf("%d proofs of %d different inputs on %s, %d at a time, all verified.\nOne alone takes %s ms.",
		r.Proofs, r.Distinct, r.Device, r.Jobs, milliseconds(r.Alone)), rows)
}
