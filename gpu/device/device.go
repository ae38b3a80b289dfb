package device

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/gpu/device/internal/arena"
	"github.com/provegraph/provegraph/gpu/device/internal/card"
)

// Device is one card, or the CPU.
type Device struct {
	index  int
	engine engine
	card   *card.Card // nil for the CPU
	room   int64      // the arena's size, which residents and items share
	shared int64      // what it takes of the host's memory, if it has none of its own
	slots  *slots

	// Guarded by the backend's lock.
	arena    *arena.Arena
	replicas map[*Resident]*replica
	work     int64 // the total cost of the items that have a workspace here
}

func newDevice(e engine, c *card.Card, room int64, slotSizes []int) *Device {
	s := &slots{sizes: slotSizes, exclusive: c != nil, taken: make([]bool, len(slotSizes)), last: whole}
	return &Device{engine: e, card: c, room: room, slots: s, arena: arena.New(room), replicas: map[*Resident]*replica{}}
}

// Name returns "cpu", or a card's name as in "cuda:0".
func (d *Device) Name() string {
	if d.card == nil {
		return "cpu"
	}
	return d.card.Name()
}

// describe adds the card's model, or the number of processors, to the name.
func (d *Device) describe() string {
	if d.card == nil {
		return fmt.Sprintf("cpu (%d threads)", runtime.GOMAXPROCS(0))
	}
	return fmt.Sprintf("%s (%s)", d.Name(), d.card.Context.Info().Name)
}

// Room returns the VRAM that residents and items share on the card, or 0 for the CPU.
func (d *Device) Room() int64 { return d.room }

// Hardware returns the card's PCI address, and how many multiprocessors it has. The CPU has neither.
func (d *Device) Hardware() (busID string, multiprocessors int) {
	if d.card == nil {
		return "", 0
	}
	info := d.card.Context.Info()
	return info.BusID, info.Multiprocessors
}

// ErrNeedsCard is returned for work that only a card can do.
var ErrNeedsCard = errors.New("this needs a card, and the device is the CPU")

// Program is a plug-in's own kernel. Declare it once and pass its address.
type Program struct {
	Image  []byte // a fatbin, a cubin or PTX text
	Kernel string // the name of an extern "C" kernel in it
}

// Kernel returns the program's kernel on this card. It is loaded the first
// time, and unloaded with the backend.
func (d *Device) Kernel(p *Program) (cuda.Kernel, error) { return d.engine.kernel(p) }
