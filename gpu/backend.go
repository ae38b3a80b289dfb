package gpu

import (
	"cmp"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/stage"
)

// Backend is the devices that prove, with their memory and its token pools. It
// is safe for concurrent use, and any number of graphs may share it.
type Backend struct {
	base *device.Backend
	why  string
}

// Open starts the devices that options ask for. Asking for "cuda" where no
// card is usable is an error; "auto" then takes the CPU, and [Backend.Why]
// gives the cause.
func Open(options Options) (*Backend, error) {
	settings, why := options.forDevice(), ""
	if key := options.OneShot; key != nil {
		spec, err := specOf(key, LoadOptions{})
		if err != nil {
			return nil, err
		}
		// There is room for the longest form of prepared points.
		spec.Vectors = append(spec.Vectors, device.VectorSpec{Name: longVector, Len: min(4*key.Domain.Size(), device.MaxLen)})
		settings.OneShot = &spec
		if cmp.Or(options.Device, "auto") == "auto" && quickerOnCPU(key) {
			settings.Device, why = "cpu", "one small proof ends before a card would have started"
		}
	}
	base, err := device.Open(settings)
	if err != nil {
		return nil, blameInput(err)
	}
	return &Backend{base, cmp.Or(why, base.Why())}, nil
}

// Base returns the same devices and pools, for work that is not Groth16.
func (b *Backend) Base() *device.Backend { return b.base }

// Pools returns the pools of the four standard resources, for a graph whose
// input is a [Keyed] or a [device.Input].
func (b *Backend) Pools() []*graph.Pool { return b.base.Pools() }

// Devices returns the cards, or the CPU alone.
func (b *Backend) Devices() []*Device { return b.base.Devices() }

// OnCard reports whether the devices are cards.
func (b *Backend) OnCard() bool { return b.base.OnCard() }

// Why says why "auto" took the CPU, or why a card was left out. It is empty if
// there is nothing to explain.
func (b *Backend) Why() string { return b.why }

// String names the devices, and adds [Backend.Why].
func (b *Backend) String() string {
	if b.why != b.base.Why() {
		return b.base.String() + ": " + b.why
	}
	return b.base.String()
}

// Err returns nil while any device takes work, and after that why none does.
// Every proof then fails with it, so a server should exit.
func (b *Backend) Err() error { return b.base.Err() }

// NewVector is [device.Backend.NewVector].
func (b *Backend) NewVector(item stage.Item, n int) (*HostVector, error) {
	return b.base.NewVector(item, n)
}

// Borrow is [device.Backend.Borrow].
func (b *Backend) Borrow(item stage.Item, values []groth16.Scalar) *HostVector {
	return b.base.Borrow(item, values)
}

// Pin is [device.Backend.Pin].
func (b *Backend) Pin(size int64) (*Pinned, error) { return b.base.Pin(size) }

// Accelerate is [device.Backend.Accelerate].
func (b *Backend) Accelerate(c groth16.Curve, g groth16.Group, source groth16.PointSource) groth16.PointSource {
	return b.base.Accelerate(c, g, source)
}

// Close stops the keys that are loading and closes the others, waits until no
// item has any of the backend's memory, and frees everything. Items that have
// no workspace yet fail with [ErrClosed]. It may be called again.
func (b *Backend) Close() error { return b.base.Close() }
