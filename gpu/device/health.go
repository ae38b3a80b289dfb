package device

import (
	"errors"
	"fmt"
)

// lost returns why the device takes no more work, or nil. The error wraps
// [cuda.ErrLost].
func (d *Device) lost() error {
	if d.card == nil {
		return nil
	}
	if err := d.card.Context.Err(); err != nil {
		return fmt.Errorf("%s is lost until the process restarts: %w", d.Name(), err)
	}
	return nil
}

// Err returns nil while any device takes work, and after that why none does.
// Every job then fails with it, so a server should exit.
func (b *Backend) Err() error {
	var errs []error
	for _, d := range b.devices {
		if d.lost() == nil {
			return nil
		}
		errs = append(errs, d.lost())
	}
	return errors.Join(errs...)
}

// ErrNoWorkingCard means that every card with room for some data is lost, though
// other cards still work. It comes with [cuda.ErrLost]. Only a new process can run
// that data's jobs, so a server should exit.
var ErrNoWorkingCard = errors.New("no working card has room for this job")

// lost returns nil while a device that can run r's jobs works.
func (r *Resident) lost() error {
	var errs []error
	for _, d := range r.backend.devices {
		if r.layouts[d] == nil {
			continue
		}
		if d.lost() == nil {
			return nil
		}
		errs = append(errs, d.lost())
	}
	return fmt.Errorf("%w: %w", ErrNoWorkingCard, errors.Join(errs...))
}

// working returns a device that is not lost, or the first if all are.
func (b *Backend) working() *Device {
	for _, d := range b.devices {
		if d.lost() == nil {
			return d
		}
	}
	return b.devices[0]
}

// anyCard is a [hostmem.Pinner]. Memory that one card pins is pinned for all.
type anyCard struct{ *Backend }

func (a anyCard) Register(memory []byte) error   { return a.working().card.Context.Register(memory) }
func (a anyCard) Unregister(memory []byte) error { return a.working().card.Context.Unregister(memory) }

func (a anyCard) Pinned(memory []byte) bool {
	_, pinned := a.working().card.Context.Pinned(memory)
	return pinned
}
