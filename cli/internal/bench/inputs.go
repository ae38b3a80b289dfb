package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/service"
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
	Service   Throughput    `json:"service,omitzero"`
}

// Inputs proves a user's own inputs, reads each from its file every time, and verifies every proof.
func Inputs(ctx context.Context, s Setting, o InputsOptions) (_ *InputsReport, err error) {
	if o.Proofs < 0 || o.Jobs < 0 {
		return nil, badOptions("a count is negative")
	}
	g, err := s.start()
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
	if r.Alone, err = measure(ctx, min(o.Proofs, 5), func(ctx context.Context, _ int) error { return one(ctx, 0) }); err != nil {
		return nil, err
	}
	rows, err := race(ctx, []contender{{name: "proving", prove: one}}, o.Proofs, o.Jobs)
	if err != nil {
		return nil, err
	}
	r.PerSecond = rows[0].PerSecond
	if o.ServiceDir == "" {
		return r, nil
	}
	return r, inTemporary(o.ServiceDir, func(dir string) (err error) {
		r.Service, err = serveInputs(ctx, s, o, dir)
		return err
	})
}

func serveInputs(ctx context.Context, s Setting, o InputsOptions, dir string) (_ Throughput, err error) {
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
	return s.throughService(ctx, options, load{lanes: o.Jobs, skip: o.Jobs, count: max(o.Proofs, 4*o.Jobs)}, inputs)
}

// Text has a table of the rates.
func (r *InputsReport) Text() string {
	text := fmt.Sprintf("%d proofs of %d different inputs on %s, %d at a time, all verified.\nOne alone takes %s ms.\n\nthrough\tproofs/s\nthe library\t%.2f\n",
		r.Proofs, r.Distinct, r.Device, r.Jobs, milliseconds(r.Alone), r.PerSecond)
	if r.ServiceDir != "" {
		text += fmt.Sprintf("the service\t%.2f\n", r.Service.PerSecond)
	}
	return text
}
