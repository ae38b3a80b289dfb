package stage

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/provegraph/provegraph/internal/suggest"
)

// A Registry holds stage implementations by name. The zero value is empty and
// ready, and is safe for concurrent use.
type Registry struct {
	mu        sync.RWMutex
	factories map[string]Factory
}

// Default is the registry to which plug-ins add their stages.
var Default = new(Registry)

// Register adds implementations to [Default].
func Register(factories ...Factory) error { return Default.Register(factories...) }

// Register adds all the implementations, or none if one is ill defined or its
// name is taken.
func (r *Registry) Register(factories ...Factory) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	all := make(map[string]Factory, len(r.factories)+len(factories))
	maps.Copy(all, r.factories)
	for _, f := range factories {
		if err := f.check(); err != nil {
			return err
		}
		if _, taken := all[f.name]; taken {
			return fmt.Errorf("stage implementation %q is registered twice", f.name)
		}
		all[f.name] = f
	}
	r.factories = all
	return nil
}

// Lookup returns the implementation of that name. Its error offers the nearest
// name that there is.
func (r *Registry) Lookup(name string) (Factory, error) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	f, ok := r.factories[name]
	if !ok {
		return f, fmt.Errorf("unknown stage implementation %q%s", name, suggest.Hint(name, slices.Sorted(maps.Keys(r.factories))))
	}
	return f, nil
}

// Factories lists the implementations by name.
func (r *Registry) Factories() []Factory {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.SortedFunc(maps.Values(r.factories), func(a, b Factory) int { return strings.Compare(a.name, b.name) })
}
