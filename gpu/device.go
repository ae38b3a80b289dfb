package gpu

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/gpu/arena"
	"github.com/provegraph/provegraph/internal/gpu/card"
)

// contextBytes bounds what a context costs before anything is allocated.
const contextBytes = 640 << 20

// Device is one card, or the CPU.
type Device struct {
	index   int
	card    *card.Card // nil for the CPU
	copier  *card.Copier
	base    cuda.Ptr // of the arena
	room    int64    // the arena's size: what keys and items share
	scratch int64    // of each slot
	slots   int
	closers []func() error

	pluginMu sync.Mutex
	plugins  map[*Program]*cuda.Kernel // nil once closed

	// Guarded by the backend's lock.
	arena     *arena.Arena
	residents map[*Key]*resident
	idle      []*card.Lane // one for each free slot; nil on the CPU
	work      int64        // rows of the items that have a workspace here
}

func newCPU(slots int) *Device {
	return &Device{slots: slots, idle: make([]*card.Lane, slots), arena: arena.New(0), residents: map[*Key]*resident{}}
}

func openCard(driver *cuda.Driver, ordinal int, o Options) (_ *Device, err error) {
	c, err := card.Open(driver, ordinal)
	if err != nil {
		return nil, err
	}
	d := &Device{
		card: c, slots: cmp.Or(o.Slots, 1), closers: []func() error{c.Close},
		residents: map[*Key]*resident{}, plugins: map[*Program]*cuda.Kernel{},
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, d.close())
		}
	}()

	// Another program may take memory between the question and the allocation.
	var crew *card.Crew
	for tries := 3; ; tries-- {
		staging, err := d.divide(o)
		if err != nil {
			return nil, err
		}
		if crew, err = c.NewCrew(d.room, staging, d.scratch, d.slots); err == nil {
			break
		}
		if tries == 1 || !errors.Is(err, cuda.ErrOutOfMemory) {
			return nil, err
		}
	}
	d.closers = append(d.closers, crew.Close)
	d.base, d.arena, d.copier, d.idle = crew.Room.Ptr, arena.New(d.room), crew.Copier, crew.Lanes
	return d, nil
}

// divide shares the card's memory out among the slots' scratch areas, the
// copier's staging area and the arena.
func (d *Device) divide(o Options) (staging int64, err error) {
	free, total, err := d.card.Context.Memory()
	if err != nil {
		return 0, err
	}
	size := free
	if o.VRAM > 0 {
		size = min(size, o.VRAM-min(total-free, contextBytes))
	}
	margin, slots := cmp.Or(o.VRAMMargin, DefaultVRAMMargin), int64(d.slots)
	size -= margin

	staging, d.scratch = card.Share(size, d.slots)
	if key := o.OneShot; key != nil {
		n := key.Domain.Size()
		wanted := card.ScratchFor(max(n, key.Variables), key.Curve.ScalarBits(), key.Curve.PointSize(groth16.G2))
		d.scratch = min(d.scratch, arena.Align(max(wanted, int64(n)*arith.ScalarSize, card.MinScratch)))
	}
	d.room = (size - staging - slots*d.scratch) / arena.Alignment * arena.Alignment
	if d.room <= 0 {
		return 0, fmt.Errorf("it needs more than %s beside a margin of %s, and has %s to use (%s is free)",
			bytesText(staging+slots*d.scratch), bytesText(margin), bytesText(size+margin), bytesText(free))
	}
	if o.OneShot != nil {
		d.room = min(d.room, arena.Align(ampleRoom(o.OneShot)+o.UrgentReserve))
	}
	return staging, nil
}

func (d *Device) close() error {
	d.pluginMu.Lock()
	defer d.pluginMu.Unlock()
	d.plugins = nil
	var errs []error
	for _, closer := range slices.Backward(d.closers) {
		errs = append(errs, closer())
	}
	return errors.Join(errs...)
}

// Name returns "cpu", or a card's name as in "cuda:0".
func (d *Device) Name() string {
	if d.card == nil {
		return "cpu"
	}
	return d.card.Name()
}

// String adds the card's model, or the number of processors, to the name.
func (d *Device) String() string {
	if d.card == nil {
		return fmt.Sprintf("cpu (%d threads)", runtime.GOMAXPROCS(0))
	}
	return fmt.Sprintf("%s (%s)", d.Name(), d.card.Context.Info().Name)
}

// Context returns the card's context, or nil for the CPU.
func (d *Device) Context() *cuda.Context {
	if d.card == nil {
		return nil
	}
	return d.card.Context
}

// Monitor opens the card's sensors. Close the result before the backend.
func (d *Device) Monitor() (*cuda.Monitor, error) {
	if d.card == nil {
		return nil, ErrNeedsCard
	}
	return d.card.Context.Monitor()
}
