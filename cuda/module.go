package cuda

import (
	"fmt"
	"slices"
	"unsafe"
)

// Module is compiled code loaded on a card.
type Module struct {
	context *Context
	handle  uintptr
	image   []byte // the driver may load kernels from it as late as their first use
}

// Kernel is a function of a [Module].
type Kernel struct {
	context *Context
	handle  uintptr
	name    string
}

// LoadModule loads a fatbin, a cubin or PTX text.
func (c *Context) LoadModule(image []byte) (*Module, error) {
	m := &Module{context: c, image: slices.Concat(image, []byte{0})}
	if err := c.call(c.driver.moduleLoad, uintptr(unsafe.Pointer(&m.handle)), uintptr(unsafe.Pointer(&m.image[0]))); err != nil {
		return nil, fmt.Errorf("loading kernels on %s: %w", c.info.Name, err)
	}
	return m, nil
}

// Close unloads the module. Its kernels must not be running.
func (m *Module) Close() error { return m.context.call(m.context.driver.moduleUnload, m.handle) }

// Kernel finds an extern "C" kernel by name.
func (m *Module) Kernel(name string) (*Kernel, error) {
	k, text := &Kernel{context: m.context, name: name}, append([]byte(name), 0)
	if err := m.context.call(m.context.driver.moduleFunction, uintptr(unsafe.Pointer(&k.handle)), m.handle, uintptr(unsafe.Pointer(&text[0]))); err != nil {
		return nil, fmt.Errorf("kernel %s: %w", name, err)
	}
	return k, nil
}

// ResidentBlocks returns how many blocks of that many threads the card runs at once.
func (k *Kernel) ResidentBlocks(threads int) (int, error) {
	var each int32
	err := k.context.call(k.context.driver.occupancy, uintptr(unsafe.Pointer(&each)), k.handle, uintptr(threads), 0)
	return int(each) * k.context.info.Multiprocessors, err
}
