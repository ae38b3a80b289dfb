package cli

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/tracing"
)

const sampleInterval = 50 * time.Millisecond

// addTrace gives a command --trace.
func addTrace(cmd *cobra.Command) *string {
	return cmd.Flags().String("trace", "", "write spans to a `file` of OTLP JSON lines, for the timeline command")
}

// startTracing starts a session for the file, which may be empty, and for the
// collector that the environment names. With record, it also keeps the spans.
// Submit work under [tracing.WithParent].
func (a *app) startTracing(ctx context.Context, file string, record bool) (*tracing.Session, error) {
	session, err := tracing.Start(ctx, tracing.Options{File: file, Record: record, Warn: a.warn})
	return session, badInput(err)
}

// sampleCards adds the cards' sensors to a trace that is exported, where NVML
// loads. Call stop before closing the backend or the session.
func sampleCards(ctx context.Context, session *tracing.Session, backend *gpu.Backend) (stop func()) {
	if !session.Exporting() || !backend.OnCard() {
		return func() {}
	}
	var stops []func()
	for _, device := range backend.Devices() {
		monitor, err := device.Monitor()
		if err != nil {
			continue
		}
		read := func() (tracing.CardSample, error) {
			s, err := monitor.Sample()
			return tracing.CardSample{
				Power: s.PowerWatts, Utilisation: s.Utilisation,
				PCIeRx: float64(s.PCIeRx), PCIeTx: float64(s.PCIeTx), MemoryUsed: float64(s.MemoryUsed),
			}, err
		}
		stops = append(stops, func() { _ = monitor.Close() }, tracing.SampleCard(ctx, session.Provider(), device.Name(), sampleInterval, read))
	}
	return func() {
		for _, stop := range slices.Backward(stops) {
			stop()
		}
	}
}
