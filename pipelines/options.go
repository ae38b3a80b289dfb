package pipelines

import (
	"fmt"
	"log/slog"

	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/layout"
	"github.com/provegraph/provegraph/internal/libcuda"
	"github.com/provegraph/provegraph/stage"
)

// An Option gives [Open] or [NewRunner] what a configuration file cannot.
type Option func(*openOptions)

type openOptions struct {
	tracer   trace.TracerProvider
	registry *stage.Registry
	oneShot  func(device.Options) device.Options
	backend  *device.Backend
	logger   *slog.Logger
	proofs   int // zero if unknown
}

// WithTracerProvider sets where spans go. The default is otel's global provider.
func WithTracerProvider(provider trace.TracerProvider) Option {
	return func(o *openOptions) { o.tracer = provider }
}

// WithLogger sets where warnings about the device and prepared keys go. The default is [slog.Default].
func WithLogger(logger *slog.Logger) Option {
	return func(o *openOptions) { o.logger = logger }
}

// WithRegistry sets where stages are looked up. The default is [stage.Default].
func WithRegistry(registry *stage.Registry) Option {
	return func(o *openOptions) { o.registry = registry }
}

// WithOneShot tunes the device for a process that makes one proof with key and exits. It takes one card, and no more
// of it than the key needs. With "auto", a proof that would end before a card had started stays on the CPU.
// moreVRAM are the sizes of anything else that the proof needs on the card.
func WithOneShot(key *groth16.ProvingKey, moreVRAM ...int64) Option {
	return withOneShot(func(settings device.Options) device.Options {
		settings = layout.ForOneProof(key, settings)
		for i, size := range moreVRAM {
			room := device.VectorSpec{Name: fmt.Sprint("more room ", i), Len: int(min(size/arith.ScalarSize+1, libcuda.MaxLen))}
			settings.OneShot.Vectors = append(settings.OneShot.Vectors, room)
		}
		return settings
	})
}

// WithOneJob is [WithOneShot] for a job of any kind. Its arguments are the OneShot and Brief of [device.Options].
func WithOneJob(spec device.Spec, brief bool) Option {
	return withOneShot(func(settings device.Options) device.Options {
		settings.OneShot, settings.Brief = &spec, brief
		return settings
	})
}

func withOneShot(fit func(device.Options) device.Options) Option {
	return func(o *openOptions) { o.oneShot, o.proofs = fit, 1 }
}

// WithExpectedProofs says about how many proofs each key will make. A key is not prepared
// as it loads unless that many would pay for it.
func WithExpectedProofs(n int) Option {
	return func(o *openOptions) { o.proofs = max(n, 1) }
}

// WithBackend proves on a backend that is already open, in place of the
// configuration's device and resources. Provers that share a backend share its
// memory and keys, and close neither.
func WithBackend(backend *device.Backend) Option {
	return func(o *openOptions) { o.backend = backend }
}

// A ProveOption sets a property of one job.
type ProveOption func(*proveOptions)

type proveOptions struct {
	priority  stage.Priority
	blindings []groth16.Blinding
}

// WithPriority sets the job's priority. The default is [stage.Normal].
func WithPriority(priority stage.Priority) ProveOption {
	return func(o *proveOptions) { o.priority = priority }
}

// WithBlinding fixes r and s, with a pair for each partition, so that proofs
// can be compared. It is for tests: a proof whose r and s are known or reused
// is not zero-knowledge. Only a key that has B1 gives the bytes that other provers would.
func WithBlinding(blindings ...groth16.Blinding) ProveOption {
	return func(o *proveOptions) { o.blindings = blindings }
}
