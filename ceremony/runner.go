package ceremony

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/provegraph/provegraph/ceremony/internal/draft"
	"github.com/provegraph/provegraph/ceremony/internal/pieces"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/pipelines"
)

// ErrInvalid is wrapped by the error for a file that fails a check. The error names the section or the contribution.
var ErrInvalid = pieces.ErrInvalid

// A Runner takes the steps of ceremonies on its devices. It is safe for concurrent use.
type Runner struct {
	// Progress, unless it is nil, hears how far each part of an operation is. The units mean nothing but shares of its time.
	Progress func(part string, done, total int64)

	graph *pieces.Graph
}

// Open starts the devices of a configuration, within its resources. The graph has the stages read, compute and write, whose
// workers and queues the configuration may set, and max-in-flight counts pieces of files. The stages of a proof are ignored.
func Open(config pipelines.Config, options ...pipelines.Option) (*Runner, error) {
	g, err := pieces.Open(config, options...)
	if err != nil {
		return nil, err
	}
	return &Runner{graph: g}, nil
}

// Device returns the devices.
func (r *Runner) Device() *device.Backend { return r.graph.Device() }

// Close frees the devices. No operation may be running.
func (r *Runner) Close() error { return r.graph.Close() }

// job is one operation.
type job struct {
	*pieces.Plan
	ctx      context.Context
	curve    curve.Curve
	fr       arith.Field
	progress func(part string, done, total int64)
}

func (r *Runner) do(ctx context.Context, c curve.Curve, work func(*job) error) error {
	plan, err := r.graph.Plan(ctx, c)
	if err != nil {
		return err
	}
	j := &job{plan, ctx, c, arith.ID(c).Fr(), r.Progress}
	if j.progress == nil {
		j.progress = func(string, int64, int64) {}
	}
	return errors.Join(work(j), plan.Close())
}

// run sends the pieces that were added through the graph.
func (j *job) run(part string) error {
	return j.Run(j.ctx, func(done, total int64) { j.progress(part, done, total) })
}

// repeat calls step so many times, for work that cannot be shared out.
func (j *job) repeat(part string, count int64, step func()) error {
	for i := int64(0); i < count && j.ctx.Err() == nil; i++ {
		j.progress(part, i, count)
		step()
	}
	return context.Cause(j.ctx)
}

// write has work fill a draft, and publishes that. If inputs are given, the work is resumed while they and the size of a piece stay the same.
func (j *job) write(path string, work func(*draft.Draft) error, inputs ...string) error {
	var plan string
	for _, input := range inputs {
		stamp, _ := inputfile.Identify(input)
		if !stamp.Regular { // a circuit from a pipe
			plan = ""
			break
		}
		plan += fmt.Sprintf("%v in pieces of %d; ", stamp, j.Most)
	}
	for {
		d, err := draft.Start(path, plan)
		if err != nil {
			return &groth16.InputError{Err: err}
		}
		if err = work(d); err == nil {
			err = d.Publish()
		}
		if err == nil {
			return nil
		}
		if !errors.Is(err, pieces.ErrFault) && !errors.Is(err, ErrInvalid) {
			if d.Suspend() {
				err = fmt.Errorf("%w; the finished work stays in %s.work for the next run", err, path)
			}
			return err
		}
		d.Discard()
		if d.Resumed == 0 { // otherwise what the earlier run left may have been damaged
			return err
		}
	}
}

// checkResult runs a check of a draft while the draft goes to the disk.
func checkResult(d *draft.Draft, check func() error) error {
	synced := make(chan error, 1)
	go func() { synced <- d.File.Sync() }()
	err, errSync := check(), <-synced
	if errors.Is(err, ErrInvalid) {
		return fmt.Errorf("%w (%v)", pieces.ErrFault, err)
	}
	return cmp.Or(err, errSync)
}

// layOut gives a draft the frame of its file.
func layOut(d *draft.Draft, frame func(*os.File) (int64, error), scratch int64) error {
	size, err := frame(d.File)
	if err != nil {
		return err
	}
	return d.Reserve(size, scratch)
}

func invalid(file *os.File, format string, args ...any) error {
	return pieces.Invalid(file.Name(), format, args...)
}
