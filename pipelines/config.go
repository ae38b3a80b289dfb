package pipelines

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/libcuda"
)

// Config says which graph runs on which device.
//
// One written in Go lists what differs from its built-in pipeline: zero fields
// keep the built-in's values, and the zero Config is the default. One from
// [Load] is complete. Any of its fields may then be changed but Pipeline.
type Config struct {
	// Pipeline is the built-in to start from: one of [Builtins]. With "none",
	// Stages is the whole graph.
	Pipeline string `yaml:"pipeline"`
	// Device is "auto", "cpu", "cuda" for every card, "cuda:N", or a list of
	// cards such as "cuda:0,2".
	Device string `yaml:"device"`
	// Driver is the path of NVIDIA's driver library, if it is not the system's.
	Driver    string    `yaml:"driver,omitempty"`
	Resources Resources `yaml:"resources"`
	// MaxInFlight limits the partitions in the graph at once. With zero, only
	// memory and the queues do.
	MaxInFlight int              `yaml:"max-in-flight"`
	Stages      map[string]Stage `yaml:"stages"`
	// HoldGPU names runs of stages over which a partition keeps the GPU mutex.
	// Any other stage takes it anew. An empty list undoes a built-in's run.
	HoldGPU map[string][]string `yaml:"hold-gpu,omitempty"`
	// Graphs has those for other kinds of proof on the same device, each under the name of the
	// built-in that it starts from, and with what differs from that. See [Config.For].
	Graphs map[string]Graph `yaml:"graphs,omitempty"`

	loadedFrom string // the Pipeline that Load has merged in
}

// Resources sizes the token pools. [device.Options] says what each bounds, and
// what zero stands for.
type Resources struct {
	HostMemory    Size `yaml:"host-memory"`
	PinnedMemory  Size `yaml:"pinned-memory"`
	VRAM          Size `yaml:"vram"`
	VRAMMargin    Size `yaml:"vram-margin"`
	UrgentReserve Size `yaml:"urgent-reserve"`
	GPUSlots      int  `yaml:"gpu-slots"`
}

// Stage is one node of the graph.
type Stage struct {
	// Use names the implementation. The default is the stage's own name.
	Use string `yaml:"use,omitempty"`
	// After names the stage that feeds this one, or both for a join. The
	// default is the graph's input.
	After []string `yaml:"after,omitempty"`
	// Workers is how many partitions the stage works on at once. Zero means 4 in synthesis and assembly, 2 in a built-in
	// pipeline's four stages on the device, and else 1. For small partitions, those six have one for each core.
	Workers int `yaml:"workers,omitempty"`
	// Queue is how many partitions of each priority may wait for the stage,
	// beyond one for each worker that feeds it.
	Queue int `yaml:"queue,omitempty"`
	// Options are the implementation's own. A nil one is at its default.
	Options map[string]any `yaml:"options,omitempty"`
	// Remove takes the stage out. Those after it then read its input.
	Remove bool `yaml:"remove,omitempty"`
	// Batch limits how many small partitions the stage takes together, if it can do
	// that. Zero leaves it to the stage, and 1 turns it off.
	Batch int `yaml:"batch,omitempty"`
	// BatchWait is the longest that a partition waits for others that are on their
	// way to the stage. With zero, a batch is whatever is already waiting.
	BatchWait time.Duration `yaml:"batch-wait,omitempty"`
}

// maxSlots is far more than a card can use; each has streams and scratch memory.
const maxSlots = 64

// check finds the faults that need neither the other layers nor a registry.
func (c Config) check() error {
	r := c.Resources
	for path, n := range map[string]Size{
		"resources.host-memory": r.HostMemory, "resources.pinned-memory": r.PinnedMemory, "resources.vram": r.VRAM,
		"resources.vram-margin": r.VRAMMargin, "resources.urgent-reserve": r.UrgentReserve, "max-in-flight": Size(c.MaxInFlight),
	} {
		if n < 0 {
			return errorAt(path, "it is negative")
		}
	}
	if r.GPUSlots < 0 || r.GPUSlots > maxSlots {
		return errorAt("resources.gpu-slots", "%d is not between 0 and %d", r.GPUSlots, maxSlots)
	}
	if _, err := libcuda.Choose(c.Device); err != nil {
		return errorAt("device", "%v", err)
	}
	for name := range c.Stages {
		if name == "" || strings.Contains(name, ".") {
			return errorAt("stages", "%q cannot name a stage: a name is not empty and has no dot", name)
		}
	}
	return nil
}

// check finds sizes that contradict each other.
func (r Resources) check() error {
	if r.VRAM > 0 && r.VRAMMargin >= r.VRAM {
		return errorAt("resources.vram-margin", "%v leaves nothing of the %v in resources.vram", r.VRAMMargin, r.VRAM)
	}
	if r.VRAM > 0 && r.VRAMMargin == 0 && r.VRAM <= libcuda.DefaultMargin {
		return errorAt("resources.vram", "%v leaves nothing beside the %v of resources.vram-margin", r.VRAM, Size(libcuda.DefaultMargin))
	}
	for _, pool := range []Size{r.HostMemory, r.PinnedMemory, r.VRAM} {
		if pool > 0 && r.UrgentReserve >= pool {
			return errorAt("resources.urgent-reserve", "%v leaves other jobs nothing of a pool of %v", r.UrgentReserve, pool)
		}
	}
	return nil
}

// BackendOptions returns the device settings, for a caller that opens a backend
// itself and passes it to [WithBackend].
func (c Config) BackendOptions() device.Options {
	r := c.Resources
	return device.Options{
		Device: c.Device, Driver: c.Driver, Slots: r.GPUSlots,
		HostMemory: int64(r.HostMemory), PinnedMemory: int64(r.PinnedMemory), UrgentReserve: int64(r.UrgentReserve),
		VRAM: int64(r.VRAM), VRAMMargin: int64(r.VRAMMargin),
	}
}

// complete returns c laid over its built-in.
func (c Config) complete() (Config, error) {
	if err := c.check(); err != nil {
		return Config{}, err
	}
	if c.loadedFrom != "" {
		if c.Pipeline != c.loadedFrom {
			return Config{}, errorAt("pipeline", "it was %q when the settings were loaded: choose it in Sources.Set", c.loadedFrom)
		}
		return c, c.Resources.check()
	}
	// koanf would copy the options deeply, and so lose their unexported fields.
	given, graphs := c.Stages, c.Graphs
	c.Stages, c.Graphs = map[string]Stage{}, nil
	for name, s := range given {
		s.Options = nil
		c.Stages[name] = s
	}
	merged, err := merge([]layer{{values: settingsOf(reflect.ValueOf(c))}})
	if err != nil {
		return Config{}, err
	}
	for name, s := range merged.Stages {
		s.Options = maps.Collect(maps.All(s.Options))
		maps.Copy(s.Options, given[name].Options)
		merged.Stages[name] = s
	}
	merged.Graphs = graphs
	return merged, merged.Resources.check()
}

// settingsOf returns a struct or a map as a file would give it, without zero fields.
func settingsOf(v reflect.Value) settings {
	values := settings{}
	for name, entry := range entriesOf(v) {
		if entry.Kind() == reflect.Struct || entry.Kind() == reflect.Map {
			values[name] = settingsOf(entry)
		} else if v.Kind() == reflect.Map || !entry.IsZero() {
			values[name] = entry.Interface()
		}
	}
	return values
}

// entriesOf returns the fields of a struct or the elements of a map, by their keys in a file.
func entriesOf(v reflect.Value) map[string]reflect.Value {
	if v.Kind() == reflect.Struct {
		return fieldsOf(v, configTag)
	}
	entries := map[string]reflect.Value{}
	for key, value := range v.Seq2() {
		entries[key.String()] = value
	}
	return entries
}

// stageNames lists each stage after those that feed it, where no cycle prevents it.
func (c Config) stageNames() []string {
	var names []string
	seen := map[string]bool{}
	var visit func(string)
	visit = func(name string) {
		if s, ok := c.Stages[name]; ok && !seen[name] {
			seen[name] = true
			for _, from := range s.After {
				visit(from)
			}
			names = append(names, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Stages)) {
		visit(name)
	}
	return names
}
