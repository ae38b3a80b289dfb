package device

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/internal/hostmem"
	"github.com/provegraph/provegraph/internal/libcuda"
	"github.com/provegraph/provegraph/stage"
)

// Backend is a set of devices, with their memory and its token pools. It
// is safe for concurrent use, and any number of graphs may share it.
type Backend struct {
	options Options
	devices []*Device
	onCard  bool
	why     string

	host, pinned, vram, mutex *graph.Pool
	cache                     *hostmem.Cache
	inPlace                   registrations
	locking                   pageLocking

	closing context.Context // done, with ErrClosed, once Close is called
	cancel  context.CancelCauseFunc
	close   func() error

	mu        sync.Mutex // guards the following, and what the devices hand out
	released  sync.Cond  // signalled when a replica or the backend loses a user
	residents map[*Resident]struct{}
	clock     int64 // orders the uses of replicas
	users     int   // see enter
	freed     bool
}

// Open starts the devices that options ask for. Asking for "cuda" where no
// card is usable is an error; "auto" then takes the CPU, and [Backend.Why]
// gives the cause.
func Open(options Options) (*Backend, error) {
	choice, err := options.choice()
	if err != nil {
		return nil, err
	}
	if options.OneShot != nil {
		if err := options.OneShot.validate(); err != nil {
			return nil, err
		}
	}
	b := &Backend{options: options, residents: map[*Resident]struct{}{}}
	b.released.L, b.close = &b.mu, sync.OnceValue(b.shutDown)
	b.locking.logger = cmp.Or(options.Logger, slog.Default())

	if choice.CPU && choice.Card && options.Brief && libcuda.MayHaveDriver(options.Driver) {
		b.why = "one small proof ends before a card would have started"
	} else if choice.Card {
		err := b.openCards(choice)
		if len(b.devices) == 0 && !choice.CPU {
			return nil, fmt.Errorf("device %s: %w", options.Device, err)
		}
		if errors.Is(err, libcuda.ErrNoDriver) {
			err = libcuda.ErrNoDriver // the loader's words add nothing
		}
		if err != nil {
			b.why = strings.ReplaceAll(err.Error(), "\n", "; ")
		}
	}

	options.HostMemory = cmp.Or(options.HostMemory, usableMemory()-b.sharedBytes())
	options.PinnedMemory = min(cmp.Or(options.PinnedMemory, options.HostMemory), options.HostMemory)
	b.options = options
	var pinner hostmem.Pinner
	b.onCard = len(b.devices) > 0
	if !b.onCard {
		b.devices = []*Device{newCPU(options.Slots)}
	} else {
		pinner, b.inPlace.isPinned = anyCard{b}, anyCard{b}.Pinned
	}
	b.cache = hostmem.NewCache(pinner, options.HostMemory, options.PinnedMemory)
	b.inPlace.pinner = b.cache
	b.closing, b.cancel = context.WithCancelCause(context.Background())
	if err := b.makePools(); err != nil {
		return nil, errors.Join(fmt.Errorf("%w: %w", ErrBadOptions, err), b.Close())
	}
	return b, nil
}

// usableMemory is what the host and any card that shares its memory may take together.
func usableMemory() int64 { return hostmem.Limit() / 10 * 9 }

// sharedBytes returns what the cards have taken of the host's memory.
func (b *Backend) sharedBytes() (bytes int64) {
	for _, d := range b.devices {
		bytes += d.shared
	}
	return bytes
}

// openCards opens what it can, and returns why it could not open the others.
func (b *Backend) openCards(choice libcuda.Choice) error {
	driver, err := libcuda.Load(b.options.Driver)
	if err != nil {
		return err
	}
	var errs []error
	for _, ordinal := range choice.Ordinals(driver) {
		if b.options.OneShot != nil && len(b.devices) > 0 {
			break
		}
		d, err := openCard(driver, ordinal, b.options)
		if err != nil {
			errs = append(errs, fmt.Errorf("card %d is unusable: %w", ordinal, err))
			continue
		}
		d.index = len(b.devices)
		b.devices = append(b.devices, d)
	}
	return errors.Join(errs...)
}

func (b *Backend) makePools() error {
	o := b.options
	var errs [4]error
	b.host, errs[0] = graph.NewPool(stage.HostMemory, graph.PoolOptions{Size: o.HostMemory, Reserve: o.UrgentReserve})
	b.pinned, errs[1] = graph.NewPool(stage.PinnedMemory, graph.PoolOptions{Size: o.PinnedMemory, Reserve: o.UrgentReserve})
	b.vram, errs[2] = graph.NewPool(stage.VRAM, graph.PoolOptions{Allocator: vramAllocator{b}, Reserve: b.urgentVRAM()})
	b.mutex, errs[3] = graph.NewPool(stage.GPU, graph.PoolOptions{Allocator: mutexAllocator{b}})
	return errors.Join(errs[:]...)
}

// urgentVRAM returns how much of each arena only urgent items may take.
func (b *Backend) urgentVRAM() int64 {
	if !b.onCard {
		return 0
	}
	return b.options.UrgentReserve
}

// Pools returns the pools of the four standard resources, for a graph whose
// input is an [Input].
func (b *Backend) Pools() []*graph.Pool { return []*graph.Pool{b.host, b.pinned, b.vram, b.mutex} }

// Devices returns the cards, or the CPU alone.
func (b *Backend) Devices() []*Device { return slices.Clone(b.devices) }

// OnCard reports whether the devices are cards.
func (b *Backend) OnCard() bool { return b.onCard }

// Why says why "auto" took the CPU, or why a card was left out. It is empty if
// there is nothing to explain.
func (b *Backend) Why() string { return b.why }

// String names the devices, and adds [Backend.Why].
func (b *Backend) String() string {
	var names []string
	for _, d := range b.devices {
		names = append(names, d.describe())
	}
	if b.why == "" {
		return strings.Join(names, ", ")
	}
	return strings.Join(names, ", ") + ": " + b.why
}

// enter keeps the devices and the cache open until leave, for a use that holds
// no workspace.
func (b *Backend) enter() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.freed {
		return ErrClosed
	}
	b.users++
	return nil
}

func (b *Backend) leave() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.users--
	b.released.Broadcast()
}

// Close stops the loads under way and closes every [Resident], waits until no
// item has any of the backend's memory, and frees everything. Items that have
// no workspace yet fail with [ErrClosed]. It may be called again.
func (b *Backend) Close() error { return b.close() }

func (b *Backend) shutDown() error {
	b.cancel(ErrClosed)
	b.mu.Lock()
	residents := slices.Collect(maps.Keys(b.residents))
	for _, r := range residents {
		r.closed = true // all at once, so that none takes new work while another drains
	}
	b.mu.Unlock()
	var errs []error
	for _, r := range residents {
		errs = append(errs, r.Close())
	}

	b.mu.Lock()
	for b.users > 0 {
		b.released.Wait()
	}
	b.freed = true
	b.mu.Unlock()
	errs = append(errs, b.cache.Close())
	for _, d := range b.devices {
		errs = append(errs, d.engine.close())
	}
	return errors.Join(errs...)
}
