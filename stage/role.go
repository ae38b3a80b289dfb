package stage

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
