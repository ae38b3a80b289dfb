// Package program builds, compiles and runs straight-line programs of field
// operations, which is what a witness calculator becomes once it is traced.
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
	opInput                                // inputs[c]
	opExtract                              // the bits of a that c names
	opSelect                               // b if a is not 0, and else c
	opMulAdd                               // a*b + c
	opScaleAdd                             // a*b + c, where b is a constant in Montgomery form
	opCheck                                // fails if a and b differ and c is not 0
	opOutput                               // witness[c] = a
	opHost                                 // this and those above it are the host's kinds
)

// node is an operation on earlier nodes. Its a and b are Zero if it has no use for them.
type node struct {
	op   opcode
	a, b Node
	c    uint32
}

// bytesPerNode is what a node costs while its program is built and compiled, with
// the slack of a growing slice.
const bytesPerNode = 64

// A Builder records operations. It folds constants, simplifies, and reuses the
// result of a recent equal operation.
type Builder struct {
	field     *number.Field
	nodes     []node
	effects   []Node
	outputs   []Node // by wire
	constants []number.Value
	small     map[int64]Node
	large     map[number.Value]Node
	recent    [1 << 14]Node // by hash
}

// NewBuilder returns an empty builder.
func NewBuilder(field *number.Field) *Builder {
	b := &Builder{field: field, small: map[int64]Node{}, large: map[number.Value]Node{}}
	b.Constant(&number.Value{Small: 0})
	b.Constant(&number.Value{Small: 1})
	return b
}

// Bytes estimates the most memory that the builder has needed, or will need to compile.
func (b *Builder) Bytes() int64 { return int64(len(b.nodes)+2*len(b.constants)) * bytesPerNode }

func (b *Builder) add(n node) Node {
	b.nodes = append(b.nodes, n)
	return Node(len(b.nodes) - 1)
}

// pure adds an operation whose result depends on its operands alone.
func (b *Builder) pure(n node) Node {
	hash := (uint64(n.a)<<32 | uint64(n.b) ^ uint64(n.c)<<19 ^ uint64(n.op)<<56) * 0x9e3779b97f4a7c15
	slot := &b.recent[hash>>50]
	if b.nodes[*slot] != n {
		*slot = b.add(n)
	}
	return *slot
}

// Constant returns the node that has the value v, which may be garbage.
func (b *Builder) Constant(v *number.Value) Node {
	if v.Small == number.Large {
		return intern(b, b.large, *v, *v)
	}
	return intern(b, b.small, v.Small, number.Value{Small: v.Small})
}

func intern[K comparable](b *Builder, known map[K]Node, key K, v number.Value) Node {
	n, ok := known[key]
	if !ok {
		n = b.add(node{op: opConstant, c: uint32(len(b.constants))})
		known[key], b.constants = n, append(b.constants, v)
	}
	return n
}

// Value returns the value of a constant, and nil for any other node.
func (b *Builder) Value(n Node) *number.Value {
	if x := &b.nodes[n]; x.op == opConstant {
		return &b.constants[x.c]
	}
	return nil
}

// Input returns the program's input of that index.
func (b *Builder) Input(index int) Node { return b.pure(node{op: opInput, c: uint32(index)}) }

// Output makes n the witness's next value.
func (b *Builder) Output(n Node) { b.outputs = append(b.outputs, n) }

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

// Select returns x if the condition is not 0, and else y.
func (b *Builder) Select(condition, x, y Node) Node {
	switch known := b.Value(condition); {
	case x == y || condition == Zero:
		return y
	case known != nil && known.Small != number.Garbage:
		return x
	}
	return b.pure(node{op: opSelect, a: condition, b: x, c: uint32(y)})
}

// Require makes the program fail if when is not 0 and the condition is.
func (b *Builder) Require(when, condition Node) {
	check := node{op: opCheck, c: uint32(when)}
	switch c := b.nodes[condition]; {
	case when == Zero || condition == One:
		return
	case c.op == opcode(number.Eq):
		check.a, check.b = c.a, c.b
	default:
		check.a = b.Apply(number.Eq, condition, Zero)
	}
	b.effects = append(b.effects, b.add(check))
}

// Ask adds a request to the [Host], which is dropped if its result is not used.
func (b *Builder) Ask(kind Kind, argument uint32, x, y Node) Node {
	return b.add(node{op: opHost + opcode(kind), a: x, b: y, c: argument})
}

// Effect adds a request to the [Host], which is always made. Requests and checks
// run in the order in which they were added.
func (b *Builder) Effect(kind Kind, argument uint32, x, y Node) Node {
	n := b.Ask(kind, argument, x, y)
	b.effects = append(b.effects, n)
	return n
}

// Effects returns how many effects and checks there are.
func (b *Builder) Effects() int { return len(b.effects) }

// KeepEffects drops all but the first n effects and checks.
func (b *Builder) KeepEffects(n int) { b.effects = b.effects[:n] }
