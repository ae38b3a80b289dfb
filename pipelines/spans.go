package pipelines

import (
	"cmp"
	"context"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/stage"
)

func deviceAttribute(backend *device.Backend) attribute.KeyValue {
	var names []string
	for _, device := range backend.Devices() {
		names = append(names, device.Name())
	}
	return schema.Device.String(strings.Join(names, ","))
}

func keyAttributes(key *groth16.ProvingKey) []attribute.KeyValue {
	return []attribute.KeyValue{schema.Curve.String(key.Curve.String()), schema.Rows.Int(key.Domain.Size()), schema.Variables.Int(key.Variables)}
}

// keyName returns the caller's label for a key, or else the path of its file, if it has one.
func keyName(ctx context.Context, key *groth16.ProvingKey) string {
	return cmp.Or(stage.LabelsOf(ctx).Key, keyPath(key))
}

// traceLoad starts the span for loading a key. Under the context that it returns, a
// card does not trace the load's copies and kernels, of which a large key has thousands.
func (p *Prover) traceLoad(ctx context.Context, key *groth16.ProvingKey) (_ context.Context, end func(error)) {
	_, span := p.runner.tracer.Start(ctx, "load key", trace.WithAttributes(append(schema.Names("", keyName(ctx, key), ""),
		schema.Kind.String(schema.KindSetup), deviceAttribute(p.runner.backend))...))
	return trace.ContextWithSpanContext(ctx, span.SpanContext()), func(err error) {
		if err == nil {
			span.SetAttributes(keyAttributes(key)...)
		}
		schema.End(span, err)
	}
}
