package program

import (
	"errors"
	"iter"
	"slices"

	"github.com/provegraph/provegraph/stages/calculator/internal/number"
)

// A call is inlined if its routine is no longer than inlineRatio times its arguments and
// results, which a call would have to move, plus inlineLength.
const inlineRatio, inlineLength = 2, 48

// A task holds whole calls. So the outermost routine also takes in each component whose parts can overlap, if that costs
// more than leastSplit and than one of mostSplit shares of the whole. It stops when it has maxOutermost nodes.
const leastSplit, mostSplit, maxOutermost = 1 << 12, 1 << 11, 4 << 20

// bytesPerOutermost is what one of those nodes takes until the program is linked.
const bytesPerOutermost = 200

// outermost is what only that routine's expansion needs.
type outermost struct {
	wires []uint32
	cost  int64 // of the components that are split
	nodes int
}

func (o *outermost) splits(r *Routine, nodes int) bool {
	return o != nil && nodes < o.nodes && len(r.signals) > 0 && r.cost > o.cost && r.cost-r.latency > r.cost/8
}

// maxUnguarded is the cost up to which a stretch is run, wanted or not, as that is quicker than a jump.
const maxUnguarded = 1

// linking is what the linker has found out about a routine.
type linking struct {
	needed  []bool   // by result
	read    []bool   // by parameter
	uses    []uint32 // by node, and 0 if it is not needed
	effects bool     // whether it does more than give results
	moves   int64    // the needed results and the parameters that are read
	length  int64    // of its code
	cost    int64    // of running it, if each guard skips half the time
	latency int64    // the least that it would cost with its components split over any number of cores
	round   int      // of the linker, in which all this was last true
	code    *body
}

type linker struct {
	field   *number.Field
	program *Program
	placed  map[number.Value]uint32 // the operands of the program's constants
	round   int
	changed bool // whether a result has been found to be needed in this round
	err     error
}

// Link makes the program that runs root. wires has, for each signal, its wire plus 1, or 0 if it has none.
// The entries are routines that the host may call. Link takes about so much memory beyond what their builders have counted.
func Link(field *number.Field, root *Routine, wires []uint32, variables int, memory int64, entries ...*Routine) (*Program, error) {
	p := &Program{inputs: root.params}
	l := &linker{field: field, program: p, placed: map[number.Value]uint32{}}
	root.keep(wires)
	for _, r := range entries {
		r.keep(nil)
	}
	l.prune(append([]*Routine{root}, entries...))
	for _, r := range entries {
		p.entries = append(p.entries, *l.compile(r))
	}
	o := &outermost{wires, max(leastSplit, root.cost/mostSplit), int(min(maxOutermost, memory/bytesPerOutermost))}
	l.compileOutermost(l.expand(root, o), wires, variables)
	slices.Reverse(p.constants)
	if p.registers > maxRegisters {
		return nil, errors.New("its program needs too many values at once")
	}
	return p, l.err
}

// keep marks the outputs of an instance that are wires. wires starts at its signals, and nil stands for all.
func (r *Routine) keep(wires []uint32) {
	for _, i := range r.signals {
		switch n := &r.nodes[i]; {
		case n.op == opOutput:
			n.kept = n.kept || wires == nil || wires[n.c] != 0
		case wires == nil:
			r.calls[n.c].routine.keep(nil)
		default:
			r.calls[n.c].routine.keep(wires[r.calls[n.c].signals:])
		}
	}
}

// prune finds what the roots need. A later call may need more of a routine's results
// than an earlier one, and so more of its arguments, which takes another round.
func (l *linker) prune(roots []*Routine) {
	for l.changed = true; l.changed; {
		l.round++
		l.changed = false
		for _, r := range roots {
			for i := range r.results {
				l.need(r, i)
			}
			l.analyze(r)
		}
	}
}

func (l *linker) need(r *Routine, result int) {
	if r.needed == nil {
		r.needed = make([]bool, len(r.results))
	}
	if !r.needed[result] {
		l.changed = l.changed || r.round == l.round
		r.needed[result], r.round = true, 0
	}
}

// operands yields the nodes that one reads.
func (r *Routine) operands(n *node) iter.Seq[Node] {
	return func(yield func(Node) bool) {
		switch {
		case n.op == opCall:
			c := &r.calls[n.c]
			for i, arg := range c.args {
				if c.routine.read[i] && !yield(arg) {
					return
				}
			}
		case yield(n.a) && yield(n.b) && n.op.readsC():
			yield(Node(n.c))
		}
	}
}

// price is a node's cost, in additions of small values.
func (r *Routine) price(n *node) int64 {
	switch n.op {
	case opConstant, opParam, opResult, opEnd:
		return 0
	case opCall:
		callee := r.calls[n.c].routine
		return callee.cost + callee.moves/2
	case opScaleAdd, opcode(number.Quotient), opcode(number.Remainder), opcode(number.Div):
		return 8
	case opcode(number.Pow), opcode(number.Sqrt):
		return 256
	}
	return 1
}

func (r *Routine) isInlined() bool {
	return r.request == nil && r.length <= inlineRatio*r.moves+inlineLength
}

// analyze fills in a routine's [linking], from its last node to its first.
func (l *linker) analyze(r *Routine) {
	if r.round == l.round {
		return
	}
	if r.needed == nil {
		r.needed = make([]bool, len(r.results))
	}
	r.linking = linking{needed: r.needed, read: make([]bool, r.params), uses: make([]uint32, len(r.nodes)), round: l.round}
	if r.request != nil {
		for i := range r.read {
			r.read[i] = true
		}
		const requestCost = 1 << 12 // a guess
		r.effects, r.cost = !r.request.Optional, requestCost
		return
	}
	for i, n := range r.results {
		if r.needed[i] {
			r.uses[n]++
			r.moves++
		}
	}
	type stretch struct{ end, cost, effects int64 }
	var open []stretch
	var effects int64
	after := make([]int64, len(r.nodes)) // the cost of the longest chain that waits for each
	for i := len(r.nodes) - 1; i >= 0; i-- {
		n := &r.nodes[i]
		effect := n.op == opRequire || n.kept
		switch n.op {
		case opEnd:
			open = append(open, stretch{int64(i), r.cost, effects})
		case opIf, opUnless:
			s := open[len(open)-1]
			open = open[:len(open)-1]
			if effects > s.effects || r.cost-s.cost > maxUnguarded {
				r.uses[i], r.uses[s.end] = 1, 1
				r.cost -= (r.cost - s.cost) / 2
			}
		case opCall:
			l.analyze(r.calls[n.c].routine)
			effect = r.calls[n.c].routine.effects
		}
		if effect {
			r.uses[i]++
			effects++
		}
		if r.uses[i] > 0 {
			l.count(r, n, after, after[i])
		}
	}
	const costLimit = 1 << 36 // calls can multiply it without bound
	r.effects, r.cost, r.latency = effects > 0, min(r.cost, costLimit), min(r.latency, costLimit)
}

// count adds a node that is needed to its routine's [linking]. chain is its own entry in after.
func (l *linker) count(r *Routine, n *node, after []int64, chain int64) {
	r.cost += r.price(n)
	if n.op == opCall && len(r.calls[n.c].routine.signals) > 0 {
		chain += r.calls[n.c].routine.latency
	} else {
		chain += r.price(n)
	}
	r.latency = max(r.latency, chain)
	switch n.op {
	case opConstant:
	case opParam:
		r.read[n.c] = true
		r.moves++
	case opResult:
		l.need(r.calls[r.nodes[n.a].c].routine, int(n.c))
	case opCall:
		if callee := r.calls[n.c].routine; callee.isInlined() {
			r.length += callee.length
		} else {
			r.length += callee.moves + 1
		}
	default:
		r.length++
	}
	for operand := range r.operands(n) {
		r.uses[operand]++
		after[operand] = max(after[operand], chain)
	}
}

// expand returns what is needed of a routine, with calls inlined. o is nil unless it is the outermost.
func (l *linker) expand(r *Routine, o *outermost) *Builder {
	remembered := 1 << 8
	if o != nil || r.length > 1<<10 {
		remembered = 1 << 14
	}
	b := newBuilder(l.field, remembered)
	args := make([]Node, r.params)
	for i := range args {
		if r.read[i] {
			args[i] = b.Param(i)
		}
	}
	b.params, b.results, b.needed = r.params, b.inline(call{routine: r, args: args}, o), r.needed
	l.analyze(&b.Routine)
	b.fuse()
	return b
}

// inline adds a routine's nodes, and simplifies them with what is known of its arguments.
func (b *Builder) inline(c call, o *outermost) []Node {
	r := c.routine
	to, places := make([]Node, len(r.nodes)), make([]uint32, len(r.places))
	places[0] = c.place
	for i, p := range r.places[1:] {
		places[i+1] = b.locate(place{p.Place, places[p.caller]})
	}
	translate := func(nodes []Node) []Node {
		translated := make([]Node, len(nodes))
		for i, n := range nodes {
			translated[i] = to[n]
		}
		return translated
	}
	var results []Node // of the last call
	for i, n := range r.nodes {
		if r.uses[i] == 0 {
			continue
		}
		switch x := to[n.a]; n.op {
		case opConstant:
			to[i] = b.Constant(&r.constants[n.c])
		case opParam:
			to[i] = c.args[n.c]
		case opExtract:
			to[i] = b.extract(x, bitRange(n.c).shift(), bitRange(n.c).width())
		case opSelect:
			to[i] = b.Select(x, to[n.b], to[n.c])
		case opCall:
			inner := r.calls[n.c]
			inner.args, inner.signals, inner.place = translate(inner.args), c.signals+inner.signals, places[inner.place]
			if inner.routine.isInlined() || o.splits(inner.routine, len(b.nodes)) {
				results = b.inline(inner, o)
			} else {
				results = b.call(inner)
			}
		case opResult:
			to[i] = results[n.c]
		case opRequire:
			b.require(x, places[n.c])
		case opOutput:
			if signal := c.signals + n.c; o == nil {
				b.add(node{op: opOutput, kept: true, a: x, c: signal})
			} else if o.wires[signal] != 0 {
				b.add(node{op: opWire, kept: true, a: x, c: o.wires[signal] - 1})
			}
		case opIf, opUnless:
			b.Guard(x, n.op == opIf)
		case opEnd:
			b.End()
		default:
			to[i] = b.Apply(number.Op(n.op), x, to[n.b])
		}
	}
	return translate(r.results)
}

// fuse merges a product into the one sum that uses it, and a comparison into its one check. It
// also puts each large constant factor in Montgomery form, which halves the cost of its product.
func (b *Builder) fuse() {
	isOnly := func(n Node, op number.Op) bool { return b.nodes[n].op == opcode(op) && b.uses[n] == 1 }
	for i := range b.uses {
		n := &b.nodes[i]
		if n.op == opcode(number.Add) && isOnly(n.b, number.Mul) {
			n.a, n.b = n.b, n.a
		}
		switch inner := b.nodes[n.a]; {
		case b.uses[i] == 0:
		case n.op == opcode(number.Add) && isOnly(n.a, number.Mul):
			b.uses[n.a], *n = 0, node{op: opMulAdd, a: inner.a, b: inner.b, c: uint32(n.b)}
		case n.op == opRequire && isOnly(n.a, number.Eq):
			b.uses[n.a], *n = 0, node{op: opCheck, a: inner.a, b: inner.b, c: n.c}
		}
	}
	for i, uses := range b.uses {
		n := b.nodes[i]
		if uses == 0 || n.op != opMulAdd && n.op != opcode(number.Mul) {
			continue
		}
		const maxLimb = 128 // of a big integer, whose products mostly need no reduction
		if factor := b.Value(n.b); factor != nil && factor.Small == number.Large && b.width(n.b) > maxLimb {
			scaled := b.Constant(b.field.ToMontgomery(factor))
			b.nodes[i].op, b.nodes[i].b = opScaleAdd, scaled
		}
	}
}
