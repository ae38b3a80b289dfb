package gpu

import (
	"log/slog"
	"runtime"
	"time"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/stage"
)

// Options are the settings of a [Backend]. The zero value takes every usable
// card, or else the CPU. Sizes are in bytes.
type Options struct {
	// Device is "auto" (or empty), "cpu", "cuda" for every card, or a list of
	// cards, as in "cuda:1" or "cuda:0,2".
	Device string
	// Driver is the path of NVIDIA's driver library, if it is not the system's.
	Driver string

	// HostMemory bounds witnesses, the CPU's working memory, and the points of a
	// key that are streamed to a card or computed for the CPU. Zero means 90% of
	// the machine's memory, or of the process's cgroup limit.
	HostMemory int64
	// PinnedMemory bounds the part of that which is page-locked. Zero means all.
	PinnedMemory int64
	// VRAM bounds what the whole process uses of each card. Zero means what is free.
	VRAM int64
	// VRAMMargin is how much of that is left to the driver. Zero means 512 MiB.
	VRAMMargin int64
	// UrgentReserve is how much of each kind of memory only urgent jobs may take.
	UrgentReserve int64
	// Slots is how many stages may use a device at once. Zero means one on a
	// card, and two on the CPU, where one stage leaves processors idle.
	Slots int

	// OneShot is the key of a process that will make one proof and exit. It
	// takes one card, and no more of it than that key needs, and skips
	// precomputation. With "auto", a proof that is over on the CPU before a card
	// would have started stays there.
	OneShot *groth16.ProvingKey

	// Logger receives warnings, such as that memory could not be page-locked.
	// Nil means [slog.Default].
	Logger *slog.Logger
}

// Validate returns the error that [Open] would for settings that make no
// sense, without touching a device.
func (o Options) Validate() error { return o.forDevice().Validate() }

// forDevice converts everything but OneShot.
func (o Options) forDevice() device.Options {
	return device.Options{
		Device: o.Device, Driver: o.Driver, HostMemory: o.HostMemory, PinnedMemory: o.PinnedMemory, VRAM: o.VRAM,
		VRAMMargin: o.VRAMMargin, UrgentReserve: o.UrgentReserve, Slots: o.Slots, Logger: o.Logger,
		ResidentOf: func(item stage.Item) *device.Resident {
			if key := keyOf(item); key != nil {
				return key.resident
			}
			return nil
		},
	}
}

// quickerOnCPU guesses whether the CPU ends one proof before a card has
// started. It assumes the witness that suits the CPU best, all zeros and ones,
// so that leaving the CPU is not a loss. The times are those of an H100's host;
// docs/performance.md has them.
func quickerOnCPU(key *groth16.ProvingKey) bool {
	const cardStart = 350 * time.Millisecond
	// On one processor, a row costs about 0.2 µs for each byte of a point of G1.
	perRow := time.Duration(key.Curve.PointSize(groth16.G1)) * 200 * time.Nanosecond
	return time.Duration(key.Domain.Size())*perRow/time.Duration(runtime.GOMAXPROCS(0)) < cardStart
}
