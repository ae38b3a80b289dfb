package otlp

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/internal/schema"
)

// samplesPerSpan is under the SDK's default limit of 128 events.
const samplesPerSpan = 100

// SampleCard calls read at once and then at every interval, and stores the readings as the events of
// spans of [schema.KindSamples]. It skips a reading that fails, and a negative value, which stands for
// a sensor that the card lacks. Call stop, which ends the last span, before closing the provider.
func SampleCard(ctx context.Context, provider trace.TracerProvider, device string, interval time.Duration, read func() ([]attribute.KeyValue, error)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	unknown := func(a attribute.KeyValue) bool { return a.Value.AsFloat64() < 0 }
	var wg sync.WaitGroup
	wg.Go(func() {
		ticks := time.Tick(interval)
		for ctx.Err() == nil {
			_, span := provider.Tracer(schema.Scope).Start(ctx, schema.KindSamples+" "+device,
				trace.WithAttributes(schema.Kind.String(schema.KindSamples), schema.Device.String(device)))
			for i := 0; i < samplesPerSpan && ctx.Err() == nil; i++ {
				if span.IsRecording() {
					if sample, err := read(); err == nil {
						span.AddEvent("sample", trace.WithAttributes(slices.DeleteFunc(sample, unknown)...))
					}
				}
				select {
				case <-ctx.Done():
				case <-ticks:
				}
			}
			span.End()
		}
	})
	return func() {
		cancel()
		wg.Wait()
	}
}
