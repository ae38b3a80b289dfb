package gpu

import (
	"errors"

	"github.com/provegraph/provegraph/cuda"
)

// ErrNeedsCard is returned for work that only a card can do.
var ErrNeedsCard = errors.New("this needs a card, and the device is the CPU")

// Program is a plug-in's own kernel. Declare it once and pass its address.
type Program struct {
	Image  []byte // a fatbin, a cubin or PTX text
	Kernel string // the name of an extern "C" kernel in it
}

// Kernel returns the program's kernel on this card. It is loaded the first
// time, and unloaded with the backend.
func (d *Device) Kernel(p *Program) (*cuda.Kernel, error) {
	if d.card == nil {
		return nil, ErrNeedsCard
	}
	d.pluginMu.Lock()
	defer d.pluginMu.Unlock()
	if d.plugins == nil {
		return nil, ErrClosed
	}
	if kernel := d.plugins[p]; kernel != nil {
		return kernel, nil
	}
	module, err := d.card.Context.LoadModule(p.Image)
	if err != nil {
		return nil, err
	}
	kernel, err := module.Kernel(p.Kernel)
	if err != nil {
		return nil, errors.Join(err, module.Close())
	}
	d.plugins[p], d.closers = kernel, append(d.closers, module.Close)
	return kernel, nil
}
