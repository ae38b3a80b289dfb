package cli

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/libcuda"
	"github.com/provegraph/provegraph/internal/otlp"
	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/tracing"
)

const sampleInterval = 50 * time.Millisecond

// addTrace gives a command --trace.
func addTrace(cmd *cobra.Command) *string {
	return addOutput(cmd, "trace", "", "write spans to a `file` of OTLP JSON lines, for the timeline command")
}

// startTracing checks a trace's file, which may be empty, and starts a session for it and for
// the collector that the environment names. Submit work under [tracing.WithParent].
func (a *app) startTracing(ctx context.Context, o tracing.Options) (*tracing.Session, error) {
	if o.File != "" {
		if err := a.checkOutputs(ctx, []output{{o.File, traceKind}}); err != nil {
			return nil, err
		}
	}
	session, err := tracing.Start(ctx, o)
	return session, badInput(err)
}

// traced starts tracing, and runs work under one span that is named after the command.
func (p *proving) traced(ctx context.Context, work func(context.Context) error) (err error) {
	if p.session, err = tracing.Start(ctx, tracing.Options{File: p.trace, Record: p.timings, Warn: p.warn}); err != nil {
		return badInput(err)
	}
	defer func() { p.warn(p.session.Close()) }() // a trace is not worth a good proof
	return p.inSpan(tracing.WithParent(ctx), p.command, work)
}

// inSpan runs work in a span that has the key's name and the work's error.
func (p *proving) inSpan(ctx context.Context, name string, work func(context.Context) error, attributes ...attribute.KeyValue) error {
	ctx, span := p.session.Provider().Tracer(schema.Scope).Start(ctx, name,
		trace.WithAttributes(append(schema.Names("", p.keyFiles[0], ""), attributes...)...))
	err := work(ctx)
	schema.End(span, err)
	return err
}

func (p *proving) openKey(ctx context.Context) error {
	defer p.spinner("reading the key")()
	return p.inSpan(ctx, "read key", p.key.Open, schema.Kind.String(schema.KindSetup))
}

// refuse records why an input did not become a job, and returns that error.
func (p *proving) refuse(ctx context.Context, j job, err error) error {
	if ctx.Err() != nil {
		return err
	}
	return p.inSpan(ctx, "refuse input", func(context.Context) error { return err },
		append(schema.Names("", "", j.input), schema.Kind.String(schema.KindRefusal))...)
}

// sampleCards adds the cards' sensors to a trace that is exported, where NVML
// loads. Call stop before closing the backend or the session.
func sampleCards(ctx context.Context, session *tracing.Session, backend *device.Backend) (stop func()) {
	if !session.Exporting() || !backend.OnCard() {
		return func() {}
	}
	var stops []func()
	for _, device := range backend.Devices() {
		busID, _ := device.Hardware()
		monitor, err := libcuda.OpenMonitor(busID)
		if err != nil {
			continue
		}
		read := func() ([]attribute.KeyValue, error) {
			s, err := monitor.Sample()
			return []attribute.KeyValue{
				schema.Power.Float64(s.PowerWatts), schema.Utilisation.Float64(s.Utilisation), schema.MemoryUsed.Float64(float64(s.MemoryUsed)),
				schema.PCIeRx.Float64(float64(s.PCIeRx)), schema.PCIeTx.Float64(float64(s.PCIeTx)),
			}, err
		}
		stops = append(stops, func() { _ = monitor.Close() }, otlp.SampleCard(ctx, session.Provider(), device.Name(), sampleInterval, read))
	}
	return func() {
		for _, stop := range slices.Backward(stops) {
			stop()
		}
	}
}
