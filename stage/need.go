package stage

import "reflect"

// Scope says how long tokens are held.
type Scope int

const (
	// PerItem tokens are taken once for an item and held until a stage returns
	// them or the item ends.
	PerItem Scope = iota
	// PerStage tokens are held while one stage, or one fused group, runs. A
	// stage or group can use one such resource.
	PerStage
)

// A Resource is a kind of token. It is only a description, enough to check a
// graph; a running graph draws the tokens from a pool made for it.
//
// An item takes [PerItem] resources in the order of their names, and [PerStage] ones after all of them.
type Resource struct {
	Name  string
	Scope Scope
}

// Unit says what a token stands for: "bytes" of a [PerItem] resource, and "slots" of a [PerStage] one.
func (r Resource) Unit() string {
	if r.Scope == PerStage {
		return "slots"
	}
	return "bytes"
}

// The standard resources, in the order in which they are taken.
var (
	HostMemory   = Resource{Name: "host-memory"}
	PinnedMemory = Resource{Name: "pinned-memory"}
	VRAM         = Resource{Name: "vram"}
	GPU          = Resource{Name: "gpu", Scope: PerStage}
)

// A Need is a stage's claim on a resource.
//
// The graph takes an item's peak: stages that follow one another reuse the
// same tokens, and stages that can run side by side add up. See [Need.Kept] for
// memory that a stage passes on.
type Need struct {
	Resource Resource
	// Amount is called when the item is submitted, before it holds any lease.
	// Zero takes nothing, and an error refuses the job.
	Amount func(Item) (int64, error)
	// Input, if set, is the type that Amount expects the graph's input to have,
	// so that a mismatch is found when the graph is checked.
	Input reflect.Type
	// Keep says that the amount is still in use after the stage, so that the
	// needs of later stages come on top of it. It is for PerItem resources.
	Keep bool
}

// Fixed needs the same amount for every item.
func Fixed(r Resource, amount int64) Need {
	return Need{Resource: r, Amount: func(Item) (int64, error) { return amount, nil }}
}

// Sized needs an amount computed from the value submitted to the graph.
func Sized[T any](r Resource, amount func(input T) int64) Need {
	n := Need{Resource: r, Input: reflect.TypeFor[T]()}
	if amount != nil {
		n.Amount = func(item Item) (int64, error) {
			input, err := InputOf[T](item)
			if err != nil {
				return 0, err
			}
			return amount(input), nil
		}
	}
	return n
}

// Kept returns the need with Keep set, for a buffer that the stage hands on.
func (n Need) Kept() Need {
	n.Keep = true
	return n
}
