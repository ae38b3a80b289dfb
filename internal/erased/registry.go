package erased

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/provegraph/provegraph/internal/suggest"
)

// A Registry holds stage implementations by name. A *stage.Registry converts to a pointer to one.
type Registry struct {
	mu        sync.RWMutex
	factories map[string]Factory
}

// Register adds all the implementations, or none if one is ill defined or its
// name is taken.
func (r *Registry) Register(factories ...Factory) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	all := make(map[string]Factory, len(r.factories)+len(factories))
	maps.Copy(all, r.factories)
	for _, f := range factories {
		switch _, taken := all[f.Name]; {
		case f.Name == "":
			return errors.New("a stage implementation has no name")
		case f.Err != nil:
			return fmt.Errorf("stage implementation %q: %w", f.Name, f.Err)
		case taken:
			return fmt.Errorf("stage implementation %q is registered twice", f.Name)
		}
		all[f.Name] = f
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
	return slices.SortedFunc(maps.Values(r.factories), func(a, b Factory) int { return strings.Compare(a.Name, b.Name) })
}

// RoleOf returns the role of a node with that name and implementation, and whether it is inherited.
func (r *Registry) RoleOf(name string, use Factory) (_ string, inherited bool) {
	if use.Role != "" {
		return use.Role, false
	}
	replaced, _ := r.Lookup(name) // a new stage replaces none, and so has no role
	return replaced.Role, replaced.Role != ""
}
