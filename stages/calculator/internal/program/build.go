// Package program builds, links and runs programs of field operations, which is what a
// witness calculator becomes once it is traced.
//
// A [Builder] makes a [Routine], in which each value is assigned once and nothing loops. A routine
// may call others, and may skip the stretch that a guard encloses. [Link] drops what no wire needs,
// inlines some of the calls, cuts the outermost routine into tasks and gives the values registers.
// A [Pool] runs the resulting [Program].
package program

import (
	"github.com/provegraph/provegraph/stages/calculator/internal/number"
)

// A Node names the result of an operation in a [Builder].
type Node uint32

// The constants that every builder starts with.
const (
	Zero Node = iota
	One
)

// An opcode below number.Ops applies that operator to a and b.
type opcode uint8

const (
	opConstant = opcode(number.Ops) + iota // constants[c]
	opParam                                // the argument c
	opExtract                              // the bits of a that c names
	opSelect                               // b if a is not 0, and else c
	opMulAdd                               // a*b + c
	opScaleAdd                             // a*b + c, where b is a constant in Montgomery form
	opCall                                 // calls[c], whose results follow
	opResult                               // result c of the call a
	opRequire                              // fails at places[c] if a is 0
	opCheck                                // fails at places[c] if a and b differ
	opOutput                               // the signal c is a
	opWire                                 // witness[c] is a
	opIf                                   // skips to its opEnd if a is 0
	opUnless                               // skips to its opEnd if a is not 0
	opEnd

	// These are only in compiled code.
	opMove    // a
	opLoad    // the value c of those that tasks share
	opStore   // that value is a
	opRequest // request c of the host, on the first b registers
	opReturn
)

// node is an operation on earlier nodes. Its a and b are Zero if it has no use for them.
type node struct {
	op    opcode
	width uint8 // a bound on its value's length in bits
	kept  bool  // whether an output's signal is a wire in any instance
	a, b  Node
	c     uint32
}

// A Place is the caller's name for a place in a circuit's source.
type Place uint64

// place is a Place that was reached through the call at places[caller]. Index 0 stands for none.
type place struct {
	Place
	caller uint32
}

type call struct {
	routine *Routine
	args    []Node
	signals uint32 // where the routine's start among the caller's
	place   uint32
}

// A Routine computes results from its arguments, and sets signals that it counts from a start of its own.
type Routine struct {
	nodes     []node
	constants []number.Value
	calls     []call
	places    []place
	params    int
	results   []Node
	signals   []Node   // the outputs, and the calls that lead to any
	request   *Request // if the host does the work
	linking
}

// A Request describes work that a program leaves to its [Host].
type Request struct {
	ID              uint32
	Params, Results int
	Optional        bool // it is dropped if its results are not used
	SetsSignals     bool
}

// Routine returns the routine that makes the request.
func (r Request) Routine() *Routine {
	return &Routine{params: r.Params, results: make([]Node, r.Results), request: &r}
}

func (r *Routine) setsSignals() bool {
	return len(r.signals) > 0 || r.request != nil && r.request.SetsSignals
}

// A Builder records operations. It folds constants, simplifies, and reuses the
// result of a recent equal operation.
type Builder struct {
	Routine
	field   *number.Field
	small   map[int64]Node
	large   map[number.Value]Node
	located map[place]uint32
	recent  []Node // by hash
	skipped Node   // the nodes up to this one may have been skipped, so they are not reused
	caller  uint32
	args    int
}

// NewBuilder returns an empty builder.
func NewBuilder(field *number.Field) *Builder { return newBuilder(field, 1<<6) }

func newBuilder(field *number.Field, remembered int) *Builder {
	b := &Builder{field: field, small: map[int64]Node{0: Zero}, large: map[number.Value]Node{}, located: map[place]uint32{}}
	b.nodes, b.constants, b.places = []node{{op: opConstant, width: 1}}, []number.Value{{}}, []place{{}}
	b.recent = make([]Node, remembered)
	b.Constant(&number.Value{Small: 1})
	return b
}

// Bytes estimates the most memory that the routine has needed, or will need to be linked.
func (b *Builder) Bytes() int64 {
	const perNode, perRoutine = 96, 1 << 10 // with the slack of a growing slice
	return int64(len(b.nodes)+2*len(b.constants)+len(b.calls)+len(b.places)+b.args/8)*perNode + perRoutine
}

// Finish returns the routine that has so many parameters, and those results. The builder cannot be used afterwards.
func (b *Builder) Finish(params int, results []Node) *Routine {
	r := b.Routine
	r.params, r.results = params, results
	return &r
}

func (b *Builder) add(n node) Node {
	n.width = uint8(min(b.bound(n), b.field.Bits()))
	b.nodes = append(b.nodes, n)
	return Node(len(b.nodes) - 1)
}

// pure adds an operation whose result depends on its operands alone.
func (b *Builder) pure(n node) Node {
	hash := (uint64(n.a)<<32 | uint64(n.b) ^ uint64(n.c)<<19 ^ uint64(n.op)<<56) * 0x9e3779b97f4a7c15
	slot := &b.recent[hash>>48&uint64(len(b.recent)-1)]
	n.width = b.nodes[*slot].width
	if *slot <= b.skipped || b.nodes[*slot] != n {
		*slot = b.add(n)
	}
	return *slot
}

// Constant returns the node that has the value v, which may be garbage.
func (b *Builder) Constant(v *number.Value) Node {
	switch v.Small {
	case 0:
		return Zero
	case number.Large:
		return intern(b, b.large, *v, *v)
	}
	return intern(b, b.small, v.Small, number.Value{Small: v.Small})
}

func intern[K comparable](b *Builder, known map[K]Node, key K, v number.Value) Node {
	n, ok := known[key]
	if !ok {
		b.constants = append(b.constants, v)
		n = b.add(node{op: opConstant, c: uint32(len(b.constants) - 1)})
		known[key] = n
	}
	return n
}

// Value returns the value of a constant, and nil for any other node.
func (r *Routine) Value(n Node) *number.Value {
	if x := &r.nodes[n]; x.op == opConstant {
		return &r.constants[x.c]
	}
	return nil
}

// Param returns the argument of that index.
func (b *Builder) Param(index int) Node { return b.add(node{op: opParam, c: uint32(index)}) }

// Output sets a signal. No guard may be open.
func (b *Builder) Output(signal uint32, n Node) {
	b.signals = append(b.signals, b.add(node{op: opOutput, a: n, c: signal}))
}

// Apply returns x op y.
func (b *Builder) Apply(op number.Op, x, y Node) Node {
	cx, cy := b.Value(x), b.Value(y)
	if cx != nil && cy != nil {
		var v number.Value
		b.field.Apply(op, &v, cx, cy)
		return b.Constant(&v)
	}
	if cx != nil && commutes(op) {
		x, y = y, x
	}
	if n, ok := b.simplify(op, x, y); ok {
		return n
	}
	return b.pure(node{op: opcode(op), a: x, b: y})
}

// Select returns x if the condition is not 0, and else y. The other may have been skipped.
func (b *Builder) Select(condition, x, y Node) Node {
	condition, negated := b.condition(condition)
	if negated {
		x, y = y, x
	}
	if inner := b.nodes[x]; inner.op == opSelect && inner.a == condition {
		x = inner.b
	}
	if inner := b.nodes[y]; inner.op == opSelect && inner.a == condition {
		y = Node(inner.c)
	}
	switch known := b.Value(condition); {
	case x == y || condition == Zero:
		return y
	case known != nil && known.Small != number.Garbage:
		return x
	case y == Zero && b.nodes[x].op == opcode(number.Div) && b.nodes[x].a == One && b.nodes[x].b == condition:
		return b.Apply(number.Div, One, condition) // anew, outside its guard
	case x == One && y == Zero:
		return b.Apply(number.Neq, condition, Zero)
	case x == Zero && y == One:
		return b.Apply(number.Eq, condition, Zero)
	}
	return b.pure(node{op: opSelect, a: condition, b: x, c: uint32(y)})
}

// Guard starts a stretch that is needed only if whether the condition holds is as wanted.
func (b *Builder) Guard(condition Node, wanted bool) {
	condition, negated := b.condition(condition)
	op := opIf
	if wanted == negated {
		op = opUnless
	}
	b.add(node{op: op, a: condition})
}

// End ends the innermost guard's stretch.
func (b *Builder) End() { b.skipped = b.add(node{op: opEnd}) }

func (b *Builder) locate(p place) uint32 {
	i, ok := b.located[p]
	if !ok {
		i, b.places = uint32(len(b.places)), append(b.places, p)
		b.located[p] = i
	}
	return i
}

// Enter says that the places from now until [Builder.Leave] are reached through a call at that one.
func (b *Builder) Enter(at Place) { b.caller = b.locate(place{at, b.caller}) }

// Leave undoes the last [Builder.Enter].
func (b *Builder) Leave() { b.caller = b.places[b.caller].caller }

// Require makes the program fail at that place if the condition is 0.
func (b *Builder) Require(condition Node, at Place) {
	b.require(condition, b.locate(place{at, b.caller}))
}

func (b *Builder) require(condition Node, place uint32) {
	if v := b.Value(condition); v == nil || v.Small == 0 || v.Small == number.Garbage {
		b.add(node{op: opRequire, a: condition, c: place})
	}
}

// Call returns the results of a routine, whose signals start at that one of the caller's. It keeps args.
func (b *Builder) Call(r *Routine, args []Node, signals uint32, at Place) []Node {
	return b.call(call{r, args, signals, b.locate(place{at, b.caller})})
}

func (b *Builder) call(c call) []Node {
	r, made := c.routine, b.add(node{op: opCall, c: uint32(len(b.calls))})
	b.calls, b.args = append(b.calls, c), b.args+len(c.args)
	if r.setsSignals() {
		b.signals = append(b.signals, made)
	}
	results := make([]Node, len(r.results))
	for i, n := range r.results {
		switch {
		case r.needed != nil && !r.needed[i]:
		case r.request != nil:
			results[i] = b.add(node{op: opResult, a: made, c: uint32(i)})
		case r.nodes[n].op == opConstant:
			results[i] = b.Constant(r.Value(n))
		case r.nodes[n].op == opParam:
			results[i] = c.args[r.nodes[n].c]
		default:
			results[i] = b.add(node{op: opResult, a: made, c: uint32(i)})
			b.nodes[results[i]].width = r.nodes[n].width
		}
	}
	return results
}
