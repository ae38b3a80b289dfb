package schema

import (
	"context"

	"go.opentelemetry.io/otel/trace"
)

// Step starts a span of [KindSetup] for a part of the work whose span ctx has.
func Step(ctx context.Context, name string) (end func()) {
	_, span := trace.SpanFromContext(ctx).TracerProvider().Tracer(Scope).Start(ctx, name, trace.WithAttributes(Kind.String(KindSetup)))
	return func() { span.End() }
}
