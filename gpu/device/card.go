package device

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device/internal/arena"
	"github.com/provegraph/provegraph/gpu/device/internal/card"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/libcuda"
	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/internal/units"
)

// contextBytes bounds what a context costs before anything is allocated.
const contextBytes = 640 << 20

// cardEngine is the engine of a card.
type cardEngine struct {
	card *card.Card
	crew *card.Crew

	mu      sync.Mutex
	plugins map[*Program]cuda.Kernel // nil once closed
	closers card.Closers
}

func openCard(driver *libcuda.Driver, ordinal int, o Options) (*Device, error) {
	c, err := card.Open(driver, ordinal)
	if err != nil {
		return nil, err
	}
	slots := cmp.Or(o.Slots, 1)
	e := &cardEngine{card: c, plugins: map[*Program]cuda.Kernel{}}
	var shared int64
	if c.Context.Info().Integrated {
		o.VRAM = cmp.Or(o.VRAM, max(usableMemory()-cmp.Or(o.HostMemory, usableMemory()/2), 1))
		free, _, _ := c.Context.Memory() // newCrew reports an error
		shared = min(o.VRAM, free)
	}
	// Another program may take memory between the question and the allocation.
	for range 3 {
		if e.crew, err = newCrew(c, slots, o); !errors.Is(err, libcuda.ErrOutOfMemory) {
			break
		}
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	e.closers = card.Closers{c.Close, e.crew.Close}
	var sizes []int // how many of each lane's area go into the first one's
	for _, lane := range e.crew.Lanes {
		sizes = append(sizes, int(e.crew.Lanes[0].Scratch.Size/lane.Scratch.Size))
	}
	d := newDevice(e, c, e.crew.Room.Size, sizes)
	d.shared = shared
	return d, nil
}

// newCrew shares the card's memory out among the slots' scratch areas, the
// copier's staging area and the arena.
func newCrew(c *card.Card, slots int, o Options) (*card.Crew, error) {
	free, total, err := c.Context.Memory()
	if err != nil {
		return nil, err
	}
	size := free
	if o.VRAM > 0 {
		size = min(size, o.VRAM-min(total-free, contextBytes))
	}
	margin := cmp.Or(o.VRAMMargin, libcuda.DefaultMargin)
	size -= margin

	staging, scratch := card.Share(size, slots)
	if o.OneShot != nil {
		scratch = min(scratch, o.OneShot.ampleScratch())
	}
	areas := staging + int64(slots)*scratch
	room := (size - areas) / arena.Alignment * arena.Alignment
	if room <= 0 {
		return nil, fmt.Errorf("it needs more than %s beside a margin of %s, and has %s to use (%s is free)",
			units.Bytes(areas), units.Bytes(margin), units.Bytes(size+margin), units.Bytes(free))
	}
	if o.OneShot != nil {
		room = min(room, arena.Align(o.OneShot.ampleRoom()+o.UrgentReserve))
	}
	if o.Slots == 0 && o.OneShot == nil && scratch >= quarters*card.MinScratch {
		return c.NewCrew(room, staging, scratch, slots, halves, quarters)
	}
	return c.NewCrew(room, staging, scratch, slots)
}

func (e *cardEngine) kernel(p *Program) (cuda.Kernel, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.plugins == nil {
		return 0, ErrClosed
	}
	if kernel := e.plugins[p]; kernel != 0 {
		return kernel, nil
	}
	module, err := e.card.Context.LoadModule(p.Image)
	if err != nil {
		return 0, err
	}
	kernel, err := module.Kernel(p.Kernel)
	if err != nil {
		return 0, errors.Join(err, module.Close())
	}
	e.plugins[p], e.closers = kernel, append(e.closers, module.Close)
	return kernel, nil
}

func (e *cardEngine) close() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.plugins = nil
	return e.closers.Close()
}

func (e *cardEngine) readPoints(
	ctx context.Context, c curve.Curve, g curve.Group, source curve.PointSource, dst []byte, first int, progress func(points int),
) error {
	kernels, err := e.card.Kernels(c)
	if err != nil {
		return err
	}
	return e.crew.Copier.Load(ctx, kernels,
		card.Load{Group: g, Source: source, First: first, Count: len(dst) / c.PointSize(g), Host: dst, Progress: progress})
}

func (e *cardEngine) address(extent arena.Extent) Buffer {
	if extent.Size == 0 {
		return Buffer{}
	}
	return Buffer{e.crew.Room.Ptr.Add(extent.Offset), extent.Size}
}

func (e *cardEngine) scratch(slot int) Buffer {
	area := e.crew.Lanes[slot].Scratch
	return Buffer{area.Ptr, area.Size}
}

func (e *cardEngine) holds(v Vector) bool { return v.Device != 0 }

// lend pins the memory, so that kernels read it across the bus.
func (e *cardEngine) lend(v *HostVector) (Vector, error) {
	const cause = "a vector, such as the witness, does not fit on the card"
	if err := v.pin(true, true); err != nil {
		return Vector{}, fmt.Errorf("%s, and cannot be page-locked (%s): %w", cause, lockAdvice, err)
	}
	pieces, err := v.pieces()
	if err != nil {
		return Vector{}, err
	}
	address, pinned := e.card.Context.Pinned(pieces[0])
	switch {
	case len(pieces) > 1 || !pinned:
		return Vector{}, errors.New(cause + ", and cannot be pinned whole: it may overlap another job's memory")
	case address%16 != 0:
		return Vector{}, errors.New(cause + ", and its host memory is not aligned to 16 bytes")
	}
	return Vector{Len: len(v.Values), Host: v.Values, Device: address}, nil
}

func (e *cardEngine) write(ctx context.Context, dst Vector, src *HostVector, how transfer) error {
	if address, lent := e.card.Context.Pinned(arith.Bytes(dst.Host)); lent && address == dst.Device {
		return cpuEngine{}.write(ctx, dst, src, how)
	}
	pieces, err := src.pieces()
	if err != nil {
		return err
	}
	to := dst.Device
	for _, piece := range pieces {
		if err := e.crew.Copier.Upload(ctx, card.Transfer{Content: schema.ContentWitness, MutexHeld: how.mutexHeld}, to, piece, how.direct); err != nil {
			return err
		}
		to = to.Add(int64(len(piece)))
	}
	if rest := dst.Len - len(src.Values); rest > 0 {
		return e.crew.Copier.Zero(ctx, to, int64(rest)*arith.ScalarSize)
	}
	return nil
}

func (e *cardEngine) read(ctx context.Context, dst []curve.Scalar, src Vector, how transfer) error {
	return e.crew.Copier.Download(ctx, card.Transfer{Content: schema.ContentResult, MutexHeld: how.mutexHeld}, arith.Bytes(dst), src.Device)
}

func (e *cardEngine) run(ctx context.Context, slot int, name string, enqueue func(*cuda.Stream)) error {
	return e.crew.Lanes[slot].Run(ctx, name, func(s *libcuda.Stream) {
		enqueue(&cuda.Stream{Launch: s.Launch, CopyIn: s.CopyIn, CopyOut: s.CopyOut, Fill: s.Fill})
	})
}
