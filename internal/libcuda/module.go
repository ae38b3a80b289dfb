package libcuda

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/provegraph/provegraph/cuda"
)

// Module is compiled code loaded on a card.
type Module struct {
	context *Context
	handle  uintptr
	image   []byte // the driver may load kernels from it as late as their first use
}

// LoadBuiltin loads one unit of provegraph's own kernels.
func (c *Context) LoadBuiltin(unit string) (*Module, error) {
	if 10*c.info.Major+c.info.Minor < 75 {
		return nil, fmt.Errorf("%s has compute capability %d.%d, and the kernels need 7.5 or later",
			c.info.Name, c.info.Major, c.info.Minor)
	}
	image, err := cuda.Images.ReadFile("images/" + unit + ".fatbin")
	if err != nil {
		return nil, err
	}
	return c.LoadModule(image)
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
func (m *Module) Kernel(name string) (cuda.Kernel, error) {
	var k cuda.Kernel
	text := append([]byte(name), 0)
	if err := m.context.call(m.context.driver.moduleFunction, uintptr(unsafe.Pointer(&k)), m.handle, uintptr(unsafe.Pointer(&text[0]))); err != nil {
		return 0, fmt.Errorf("kernel %s: %w", name, err)
	}
	m.context.kernelNames.Store(k, name)
	return k, nil
}

func (c *Context) nameOf(k cuda.Kernel) string {
	name, _ := c.kernelNames.Load(k)
	return fmt.Sprint(name)
}

// ResidentBlocks returns how many blocks of a kernel, of that many threads, the card runs at once.
func (c *Context) ResidentBlocks(k cuda.Kernel, threads int) (int, error) {
	var each int32
	err := c.call(c.driver.occupancy, uintptr(unsafe.Pointer(&each)), uintptr(k), uintptr(threads), 0)
	return int(each) * c.info.Multiprocessors, err
}
