package tracing

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/tracing/internal/otlp"
)

// A CardSample is a reading of a card's sensors. A negative field is one that
// the card does not report.
type CardSample struct {
	Power       float64 // watts
	Utilisation float64 // percent
	PCIeRx      float64 // bytes a second, into the card
	PCIeTx      float64 // bytes a second, out of it
	MemoryUsed  float64 // bytes
}

// samplesPerSpan is under the SDK's default limit of 128 events.
const samplesPerSpan = 100

// SampleCard calls read at once and then at every interval, which must be
// positive, from one goroutine. It skips a reading that fails. The samples are
// events of spans named "samples DEVICE", a hundred to a span, under the span
// of ctx. If the provider records nothing, read is never called.
//
// stop waits for the goroutine and ends the last span; call it before closing
// the session. It may be called again.
func SampleCard(
	ctx context.Context, provider trace.TracerProvider, device string, interval time.Duration, read func() (CardSample, error),
) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var wg sync.WaitGroup
	wg.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		fill := func() (more bool) {
			_, span := provider.Tracer(schema.Scope).Start(ctx, otlp.KindSamples+" "+device,
				trace.WithAttributes(schema.Kind.String(otlp.KindSamples), schema.Device.String(device)))
			defer span.End()
			for range samplesPerSpan {
				if span.IsRecording() {
					if sample, err := read(); err == nil {
						span.AddEvent("sample", trace.WithAttributes(sample.attributes()...))
					}
				}
				select {
				case <-ctx.Done():
					return false
				case <-ticker.C:
				}
			}
			return true
		}
		for more := true; more; {
			more = fill()
		}
	})
	return func() {
		cancel()
		wg.Wait()
	}
}

func (s CardSample) attributes() []attribute.KeyValue {
	var known []attribute.KeyValue
	for _, a := range []attribute.KeyValue{
		otlp.Power.Float64(s.Power), otlp.Utilisation.Float64(s.Utilisation),
		otlp.PCIeRx.Float64(s.PCIeRx), otlp.PCIeTx.Float64(s.PCIeTx), otlp.MemoryUsed.Float64(s.MemoryUsed),
	} {
		if a.Value.AsFloat64() >= 0 {
			known = append(known, a)
		}
	}
	return known
}
