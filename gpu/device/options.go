package device

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"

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
	// Slots is how many stages may use a device at once. Zero means one on a
	// card, and two on the CPU, where one stage leaves processors idle.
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

// choice is a parsed Options.Device.
type choice struct {
	cpu, cuda bool  // which may be taken
	cards     []int // nil for all
}

// Validate returns the error that [Open] would for settings that make no
// sense, without touching a device.
func (o Options) Validate() error {
	_, err := o.choice()
	return err
}

// ExpectsCard reports whether the settings name a card, or leave the choice to "auto" where the driver has one. It starts none.
func (o Options) ExpectsCard() bool {
	c, _ := o.choice() // bad settings name none
	if !c.cuda || !c.cpu {
		return c.cuda
	}
	driver, err := libcuda.Load(o.Driver)
	return err == nil && driver.Cards() > 0
}

func (o Options) choice() (choice, error) {
	if min(o.HostMemory, o.PinnedMemory, o.VRAM, o.VRAMMargin, o.UrgentReserve, int64(o.Slots)) < 0 {
		return choice{}, fmt.Errorf("%w: a size or count is negative", ErrBadOptions)
	}
	switch o.Device {
	case "", "auto":
		return choice{cpu: true, cuda: true}, nil
	case "cpu":
		return choice{cpu: true}, nil
	case "cuda":
		return choice{cuda: true}, nil
	}
	list, found := strings.CutPrefix(o.Device, "cuda:")
	c := choice{cuda: true}
	for number := range strings.SplitSeq(list, ",") {
		ordinal, err := strconv.ParseUint(strings.TrimSpace(number), 10, 16)
		if !found || err != nil {
			return choice{}, fmt.Errorf("%w: device %q is not auto, cpu, cuda or cuda:N (or a list of cards, as in cuda:0,2)", ErrBadOptions, o.Device)
		}
		if !slices.Contains(c.cards, int(ordinal)) {
			c.cards = append(c.cards, int(ordinal))
		}
	}
	return c, nil
}
