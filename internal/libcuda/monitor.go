package libcuda

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"
)

// Sample is what a card is doing at one moment. A sensor that the card lacks
// reads -1.
type Sample struct {
	PowerWatts  float64
	Utilisation float64 // percent of the last interval in which a kernel ran
	PCIeRx      int64   // bytes a second
	PCIeTx      int64
	MemoryUsed  int64 // bytes, by every process
}

// Monitor reads a card's sensors through NVIDIA's management library, NVML.
type Monitor struct {
	device                                   uintptr
	power, utilisation, pcie, memory, finish entry
}

// OpenMonitor loads the management library, which comes with the driver, for the card at a PCI address.
func OpenMonitor(busID string) (*Monitor, error) {
	find, err := openLibrary("libnvidia-ml.so.1")
	if err != nil {
		return nil, err
	}
	m := new(Monitor)
	var start, byBusID entry
	for name, e := range map[string]*entry{
		"nvmlInit_v2": &start, "nvmlShutdown": &m.finish, "nvmlDeviceGetHandleByPciBusId_v2": &byBusID,
		"nvmlDeviceGetPowerUsage": &m.power, "nvmlDeviceGetUtilizationRates": &m.utilisation,
		"nvmlDeviceGetPcieThroughput": &m.pcie, "nvmlDeviceGetMemoryInfo": &m.memory,
	} {
		e.name = name
		if e.addr, err = find(name); err != nil {
			return nil, err
		}
	}
	if err := manage(start); err != nil {
		return nil, err
	}
	id := append([]byte(busID), 0)
	if err := manage(byBusID, uintptr(unsafe.Pointer(&id[0])), uintptr(unsafe.Pointer(&m.device))); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return m, nil
}

//go:uintptrescapes
func manage(e entry, args ...uintptr) error {
	if code := int32(invoke(e.addr, args...)); code != 0 {
		return fmt.Errorf("%s: error %d", e.name, code)
	}
	return nil
}

// Sample takes about 40 ms, over which the bus is measured. It is an error
// only if every sensor fails.
func (m *Monitor) Sample() (Sample, error) {
	const transmitted, received = 0, 1
	var milliwatts, rx, tx uint32
	var busy struct{ gpu, memory uint32 }
	var memory struct{ total, free, used int64 }
	errs := []error{
		manage(m.power, m.device, uintptr(unsafe.Pointer(&milliwatts))),
		manage(m.utilisation, m.device, uintptr(unsafe.Pointer(&busy))),
		manage(m.pcie, m.device, received, uintptr(unsafe.Pointer(&rx))),
		manage(m.pcie, m.device, transmitted, uintptr(unsafe.Pointer(&tx))),
		manage(m.memory, m.device, uintptr(unsafe.Pointer(&memory))),
	}
	if !slices.Contains(errs, nil) {
		return Sample{}, errors.Join(errs...)
	}
	return Sample{
		PowerWatts:  reading(float64(milliwatts)/1000, errs[0]),
		Utilisation: reading(float64(busy.gpu), errs[1]),
		PCIeRx:      reading(int64(rx)<<10, errs[2]),
		PCIeTx:      reading(int64(tx)<<10, errs[3]),
		MemoryUsed:  reading(memory.used, errs[4]),
	}, nil
}

func reading[T int64 | float64](value T, err error) T {
	if err != nil {
		return -1
	}
	return value
}

// Close drops this reference to the library.
func (m *Monitor) Close() error { return manage(m.finish) }
