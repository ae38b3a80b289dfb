// Package plonkprover runs gnark's PLONK keys, witnesses and options through the stages. It serves package gnark/plonk, and the family of gnark's files.
package plonkprover

import (
	"cmp"
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages/plonk"
)

// Pipeline is the built-in that proves PLONK.
const Pipeline = "plonk"

// A Runner runs the graph of PLONK's stages.
type Runner = pipelines.Runner[plonk.Job, plonk.Result]

// A Pair is a proving key and a circuit whose counts agree.
type Pair struct {
	View    *gnarkview.PlonkKey
	Circuit *plonk.Circuit
	Spec    device.Spec
}

// NewPair needs no device. Its error is a [*groth16.InputError].
func NewPair(view *gnarkview.PlonkKey, c *plonk.Circuit) (Pair, error) {
	if err := cmp.Or(view.Verifying.CheckSound(), view.Verifying.CheckCircuit(c)); err != nil {
		return Pair{}, &groth16.InputError{Err: err}
	}
	spec, err := view.Spec(c)
	return Pair{view, c, spec}, err
}

// A Key is a pair on a device.
type Key struct {
	*plonk.Key
	View *gnarkview.PlonkKey
}

// Load puts the pair on a runner's device, where other runners can use it too. progress may be nil.
func (p Pair) Load(ctx context.Context, r *Runner, progress device.Progress) (*Key, error) {
	_, span := r.TracerProvider().Tracer(schema.Scope).Start(ctx, "load key", trace.WithAttributes(schema.Kind.String(schema.KindSetup)),
		trace.WithAttributes(schema.Names("", stage.LabelsOf(ctx).Key, "")...), trace.WithAttributes(attributesOf(p.Circuit)...))
	// Under a span that is not recording, a card does not trace the thousands of copies.
	loaded, err := p.View.Load(trace.ContextWithSpanContext(ctx, span.SpanContext()), r.Device(), p.Circuit, p.Spec, r.TracerProvider(), progress)
	schema.End(span, err)
	if err != nil {
		return nil, err
	}
	return &Key{loaded, p.View}, nil
}

func attributesOf(c *plonk.Circuit) []attribute.KeyValue {
	return []attribute.KeyValue{schema.Curve.String(c.Curve.String()), schema.Rows.Int(c.Domain.Size()), schema.Variables.Int(c.Wires)}
}

// RunnerOf returns PLONK's graph among those of a device.
func RunnerOf(g *family.Graphs) (*Runner, error) {
	return family.RunnerOf[plonk.Job, plonk.Result](g, Pipeline)
}
