package gpu

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/provegraph/provegraph/groth16"
)

// ErrBadOptions is wrapped by the error for [Options] that make no sense.
var ErrBadOptions = errors.New("bad device settings")

// Options are the settings of a [Backend]. The zero value takes every usable
// card, or else the CPU. Sizes are in bytes.
type Options struct {
	// Device is "auto" (or empty), "cpu", "cuda" for every card, or "cuda:N".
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

// DefaultVRAMMargin is what an Options.VRAMMargin of zero stands for.
const DefaultVRAMMargin = 512 << 20

const everyCard = -1

// choice is a parsed Options.Device.
type choice struct {
	cpu, cuda bool // which may be taken
	ordinal   int
}

// Validate returns the error that [Open] would for settings that make no
// sense, without touching a device.
func (o Options) Validate() error {
	_, err := o.choice()
	return err
}

func (o Options) choice() (choice, error) {
	if min(o.HostMemory, o.PinnedMemory, o.VRAM, o.VRAMMargin, o.UrgentReserve, int64(o.Slots)) < 0 {
		return choice{}, fmt.Errorf("%w: a size or count is negative", ErrBadOptions)
	}
	switch o.Device {
	case "", "auto":
		return choice{cpu: true, cuda: true, ordinal: everyCard}, nil
	case "cpu":
		return choice{cpu: true}, nil
	case "cuda":
		return choice{cuda: true, ordinal: everyCard}, nil
	}
	number, found := strings.CutPrefix(o.Device, "cuda:")
	ordinal, err := strconv.ParseUint(number, 10, 16)
	if !found || err != nil {
		return choice{}, fmt.Errorf("%w: device %q is not auto, cpu, cuda or cuda:N", ErrBadOptions, o.Device)
	}
	return choice{cuda: true, ordinal: int(ordinal)}, nil
}

// quickerOnCPU guesses whether the CPU ends one proof before a card has
// started. It assumes the witness that suits the CPU best, all zeros and ones,
// so that leaving the CPU is not a loss. The times are those of an H100's host;
// docs/performance.md has them.
func quickerOnCPU(key *groth16.ProvingKey) bool {
	const cardStart = 350 * time.Millisecond
	perRow := 13 * time.Microsecond // on one processor
	if key.Curve == groth16.BLS12381 {
		perRow = 19 * time.Microsecond
	}
	return time.Duration(key.Domain.Size())*perRow/time.Duration(runtime.GOMAXPROCS(0)) < cardStart
}

func bytesText(n int64) string { return humanize.IBytes(uint64(max(n, 0))) }
