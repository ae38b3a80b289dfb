package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/hostmem"
	"github.com/provegraph/provegraph/internal/lanes"
	"github.com/provegraph/provegraph/internal/libcuda"
	"github.com/provegraph/provegraph/internal/units"
	"github.com/provegraph/provegraph/internal/workload"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stages"
)

const trialLogSize = 6

func (a *app) doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the driver, cards and memory, and prove a small circuit on each device",
		Long: `Check the driver, cards and memory, prove a small circuit on each device that the
settings allow, and say how to mend what is wrong.

The exit code is 3 if a check fails. Having no card is a failure only if the
device is cuda.`,
		Args: usageArgs,
	}
	return withSettings(cmd, func(ctx context.Context, config pipelines.Config, _ []string) error {
		if _, err := config.Topology(nil); err != nil {
			return err
		}
		return (&doctor{out: a.stdout, config: config}).run(ctx)
	})
}

// doctor prints each finding at once, so that a check which hangs can be told.
type doctor struct {
	driver *libcuda.Driver // once it has loaded
	out    io.Writer
	config pipelines.Config
	trials []trial
	large  *lockTrial // nil until a card has tried

	failures int
	err      error // the first of writing
}

// trial is a small circuit, ready to prove.
type trial struct {
	key     *groth16.ProvingKey
	witness stages.Values
}

func (d *doctor) run(ctx context.Context) error {
	for _, c := range curve.All() {
		key, witness, err := workload.Trial(c, trialLogSize)
		if err != nil {
			return err
		}
		d.trials = append(d.trials, trial{key, stages.Values{Witness: witness}})
	}

	d.line("ok", "provegraph", versionLine())
	d.checkMemory()
	d.checkProcessor()
	for _, card := range d.checkDriver() {
		d.checkDevice(ctx, card)
	}
	d.reportLargeLock()
	d.checkDevice(ctx, "cpu")
	if err := errors.Join(d.err, ctx.Err()); err != nil || d.failures == 0 {
		return err
	}
	return fmt.Errorf("%d of the checks failed", d.failures)
}

func (d *doctor) checkProcessor() {
	if lanes.HasIFMA {
		d.line("ok", "arithmetic", lanes.Name())
	} else {
		d.line("note", "arithmetic", lanes.Name()+", since this processor lacks AVX-512 IFMA; proofs on the CPU take about four times as long")
	}
}

func (d *doctor) checkMemory() {
	limit, budget := hostmem.Limit(), int64(d.config.Resources.HostMemory)
	if budget > limit {
		d.fail("host memory", fmt.Errorf("resources.host-memory is %s, and this process may use %s", units.Bytes(budget), units.Bytes(limit)),
			"lower the setting, or the system may kill the process under load")
	} else {
		d.line("ok", "host memory", fmt.Sprintf("this process may use %s, and resources.host-memory is %v", units.Bytes(limit), d.config.Resources.HostMemory))
	}
	d.line("ok", "lock limit", lockLimit())
}

// checkDriver returns the cards to try.
func (d *doctor) checkDriver() (cards []string) {
	device := d.config.Device
	if device == "cpu" {
		d.line("note", "driver", "not tried, since the device is cpu")
		return nil
	}
	driver, err := libcuda.Load(d.config.Driver)
	absent := errors.Is(err, libcuda.ErrNoDriver) && d.config.Driver == "" || errors.Is(err, libcuda.ErrNoCard)
	switch {
	case absent && device == "auto":
		d.line("note", "driver", fmt.Sprintf("%v; proofs will run on the CPU", err))
		d.advise(remedy(err))
		return nil
	case err != nil:
		d.fail("driver", err, remedy(err))
		return nil
	}
	d.driver = driver
	d.line("ok", "driver", fmt.Sprintf("CUDA %s, cards: %d", driver.Version(), driver.Cards()))
	choice, _ := libcuda.Choose(device) // the settings have been checked
	for _, ordinal := range choice.Ordinals(driver) {
		cards = append(cards, fmt.Sprint("cuda:", ordinal))
	}
	return cards
}

// checkDevice takes little of a card, which a running prover may be using.
func (d *doctor) checkDevice(ctx context.Context, device string) {
	if ctx.Err() != nil {
		return
	}
	config := pipelines.Config{Device: device, Driver: d.config.Driver, Resources: d.config.Resources}
	prover, err := pipelines.Open(config, pipelines.WithOneShot(d.trials[len(d.trials)-1].key))
	if err != nil {
		d.fail(device, err, cmp.Or(remedy(err), "check the sizes under resources, and "+remedyFullCard))
		return
	}
	defer func() { _ = prover.Close() }()
	backend := prover.Backend()
	if backend.OnCard() {
		d.checkCard(backend.Devices()[0].Name())
	} else {
		d.line("ok", device, backend.String())
	}
	for _, t := range d.trials {
		start := time.Now()
		err := t.prove(ctx, prover)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			d.fail(device, fmt.Errorf("a proof on %v failed: %w", t.key.Curve, err), remedy(err))
		default:
			d.line("ok", device, fmt.Sprintf("proved and verified on %v in %v", t.key.Curve, time.Since(start).Round(time.Millisecond)))
		}
	}
}

func (d *doctor) checkCard(device string) {
	ordinal, _ := strconv.Atoi(strings.TrimPrefix(device, "cuda:")) // the backend has named it
	card, err := d.driver.Open(ordinal)
	if err != nil {
		d.fail(device, err, remedy(err))
		return
	}
	defer func() { _ = card.Close() }()
	free, total, err := card.Memory()
	if err != nil {
		d.fail(device, err, remedy(err))
		return
	}
	info := card.Info()
	d.line("ok", device, fmt.Sprintf("%s, compute capability %d.%d, %s of %s free", info.Name, info.Major, info.Minor, units.Bytes(free), units.Bytes(total)))
	if free < total/2 {
		d.line("note", device, "most of its memory is in use, so a prover would have little VRAM")
		d.advise(remedyFullCard)
	}

	d.checkLocking(card, device)
}

// prove relies on the default graph, which ends with verify.
func (t trial) prove(ctx context.Context, prover *pipelines.Prover) error {
	key, err := prover.Load(ctx, t.key, gpu.LoadOptions{})
	if err != nil {
		return err
	}
	_, err = prover.Prove(ctx, key, t.witness)
	if errors.Is(err, groth16.ErrInvalidProof) {
		err = groth16.ErrInvalidProof // the witness is known to be good
	}
	return errors.Join(err, key.Close())
}

func (d *doctor) fail(subject string, err error, advice string) {
	d.failures++
	d.line("FAIL", subject, err.Error())
	d.advise(advice)
}

func (d *doctor) advise(advice string) {
	if advice != "" {
		d.line("", "", "to mend: "+advice)
	}
}

func (d *doctor) line(status, subject, text string) {
	if d.err == nil {
		_, d.err = fmt.Fprintf(d.out, "%-4s  %-11s  %s\n", status, subject, oneLine(text))
	}
}
