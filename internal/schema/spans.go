package schema

import (
	"context"
	"strings"

	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
)

// Step starts a span of [KindSetup] for a part of the work whose span ctx has.
func Step(ctx context.Context, name string) (end func()) {
	_, span := trace.SpanFromContext(ctx).TracerProvider().Tracer(Scope).Start(ctx, name, trace.WithAttributes(Kind.String(KindSetup)))
	return func() { span.End() }
}

// End ends a span, which has failed if err is not nil. An error may hold a file's name that is
// not UTF-8, for which an exporter would drop the span's whole batch.
func End(span trace.Span, err error) {
	if err != nil && span.IsRecording() {
		span.SetStatus(codes.Error, strings.ToValidUTF8(err.Error(), "\uFFFD"))
	}
	span.End()
}
