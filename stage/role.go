package stage

import (
	"fmt"

	"github.com/provegraph/provegraph/internal/erased"
)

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
	inside := erased.Of(f)
	inside.Role = string(role)
	return Factory(inside.Handle())
}

// WithCapabilities returns the factory with its capabilities declared: what the stage can give or take beyond
// its types, such as another form of a value. Whoever runs the graph defines them, as comparable values, and uses
// a form only if the stages that it concerns have declared it. Unlike a role, a capability is never inherited.
func (f Factory) WithCapabilities(capabilities ...fmt.Stringer) Factory {
	inside := erased.Of(f)
	inside.Capabilities = capabilities
	return Factory(inside.Handle())
}
