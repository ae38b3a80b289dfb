package gpu

import "github.com/provegraph/provegraph/gpu/device"

// These types are defined and documented in package device.
type (
	Device         = device.Device
	Program        = device.Program
	Vector         = device.Vector
	HostVector     = device.HostVector
	Buffer         = device.Buffer
	Pinned         = device.Pinned
	ResidentPoints = device.ResidentPoints
	Progress       = device.Progress
)

var (
	// ErrBadOptions is wrapped by the error for [Options] that make no sense.
	ErrBadOptions = device.ErrBadOptions
	// ErrClosed is returned for the use of a key or backend that has been closed.
	ErrClosed = device.ErrClosed
	// ErrNeedsCard is returned for work that only a card can do.
	ErrNeedsCard = device.ErrNeedsCard
)

// DefaultVRAMMargin is what an Options.VRAMMargin of zero stands for.
const DefaultVRAMMargin = device.DefaultVRAMMargin

// VectorBytes returns the tokens for a [HostVector] of n scalars.
func VectorBytes(n int) int64 { return device.VectorBytes(n) }
