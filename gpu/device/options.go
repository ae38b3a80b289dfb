package device

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/provegraph/provegraph/internal/libcuda"
)

// ErrBadOptions is wrapped by the error for [Options] that make no sense.
var ErrBadOptions = errors.New("bad device settings")

// Options are the settings of a [Backend]. The zero value takes every usable
// card, or else the CPU. Sizes are in bytes.
type Options struct {
	// Device is "auto" (or empty), "cpu", "cuda" for every card, or a list of
	// cards, as in "cuda:1" or "cuda:0,2".
	Device string
	// Driver is the path of NVIDIA's driver library, if it is not the system's.
	Driver string

	// HostMemory bounds items' vectors, the CPU's working memory, and the points
	// that are streamed to a card or computed for the CPU. Zero means 90% of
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
	// Slots is how many stages may use a device at once. With zero it follows the items. A card then has one slot, or four
	// with a quarter of its scratch area each for items with a [Spec.Stack], or two for others with [Spec.Overlap] that run at
	// full speed in half of it. The CPU has two, since one stage leaves processors idle, and one for each
	// processor for items whose vectors have up to 2^16 elements.
	Slots int

	// OneShot is the spec of a process that will run one job and exit. The backend
	// then takes one card, and no more of it than that job needs, and precomputes nothing.
	OneShot *Spec
	// Brief says that the CPU would end that job before a card had started. "auto" then takes the CPU.
	Brief bool

	// Logger receives warnings, such as that memory could not be page-locked.
	// Nil means [slog.Default].
	Logger *slog.Logger
}

func (o Options) choice() (libcuda.Choice, error) {
	c, err := libcuda.Choose(o.Device)
	switch {
	case min(o.HostMemory, o.PinnedMemory, o.VRAM, o.VRAMMargin, o.UrgentReserve, int64(o.Slots)) < 0:
		return c, fmt.Errorf("%w: a size or count is negative", ErrBadOptions)
	case err != nil:
		return c, fmt.Errorf("%w: device %w", ErrBadOptions, err)
	}
	return c, nil
}
