package stage

import "slices"

// A Role says what a stage is for, so that a program can find it in a graph
// whatever it is called. Packages may define roles of their own.
//
// A factory declares its role with [Factory.WithRole]. One that declares none
// inherits the role of the stage that it replaces, which is the implementation
// that has the same name as its node.
type Role string

// The roles that any graph may have.
const (
	// Source reads or computes the data that the graph's input stands for.
	Source Role = "source"
	// Check verifies a result and passes it on.
	Check Role = "check"
)

// WithRole returns the factory with its role declared.
func (f Factory) WithRole(role Role) Factory {
	f.role = role
	return f
}

// Role returns the declared role, or "" if there is none.
func (f Factory) Role() Role { return f.role }

// A Capability is something beyond its types that a stage can give or take, such as another form of a
// value. Whoever runs the graph defines them, as comparable values, and uses a form only if the stages
// that it concerns have declared it. Unlike a role, a capability is never inherited.
type Capability interface{ String() string }

// WithCapabilities returns the factory with its capabilities declared.
func (f Factory) WithCapabilities(capabilities ...Capability) Factory {
	f.can = capabilities
	return f
}

// Capabilities returns those that were declared.
func (f Factory) Capabilities() []Capability { return slices.Clone(f.can) }

// RoleOf returns the role of a node with that name and implementation, and whether it is inherited.
func (r *Registry) RoleOf(name string, use Factory) (_ Role, inherited bool) {
	if use.role != "" {
		return use.role, false
	}
	replaced, _ := r.Lookup(name) // a new stage replaces none, and so has no role
	return replaced.role, replaced.role != ""
}
