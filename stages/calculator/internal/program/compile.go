package program

import (
	"errors"
	"math"

	"github.com/provegraph/provegraph/stages/calculator/internal/number"
)

// A Program is compiled code. Its fields are exported so that it can be stored.
type Program struct {
	Code      []Instruction
	Constants []number.Value // the first registers
	Registers int
}

// Bytes returns the memory that the program takes.
func (p *Program) Bytes() int64 { return int64(len(p.Code))*16 + int64(len(p.Constants))*40 }

// An Instruction is a node with registers for operands. Its first word has the
// opcode in the low byte, and the register of the result above that.
type Instruction [4]uint32

const maxRegisters = 1 << 24

// operands returns how many of a, b and c are nodes.
func (op opcode) operands() int {
	if op == opSelect || op == opMulAdd || op == opScaleAdd || op == opCheck {
		return 3
	}
	return 2
}

func (n *node) operand(i int) Node { return [3]Node{n.a, n.b, Node(n.c)}[i] }

// Compile drops what is not needed, and gives the rest registers. The builder
// cannot be used afterwards.
func (b *Builder) Compile() (*Program, error) {
	uses, wires := b.countUses()
	b.fuse(uses)
	uses = b.prescale(uses)
	// firstWire and nextWire list the wires of each node, counting from 1.
	firstWire, nextWire := make([]uint32, len(b.nodes)), make([]uint32, len(b.outputs))
	for wire, n := range b.outputs {
		nextWire[wire], firstWire[n] = firstWire[n], uint32(wire+1)
	}
	p, register := &Program{Code: make([]Instruction, 0, wires)}, make([]uint32, len(b.nodes))
	for i, n := range b.nodes {
		if n.op == opConstant && uses[i] > 0 {
			register[i], p.Constants = uint32(len(p.Constants)), append(p.Constants, b.constants[n.c])
		}
	}
	p.Registers = len(p.Constants)
	var free []uint32
	release := func(n Node) uint32 {
		uses[n]--
		if uses[n] == 0 && b.nodes[n].op != opConstant {
			free = append(free, register[n])
		}
		return register[n]
	}
	effects := b.effects
	for i := range b.nodes {
		n := &b.nodes[i]
		if uses[i] == 0 {
			continue
		}
		if n.op != opConstant {
			in := Instruction{3: n.c}
			for j := range n.op.operands() {
				in[1+j] = release(n.operand(j))
			}
			if len(free) == 0 {
				free = append(free, uint32(p.Registers))
				p.Registers++
			}
			register[i], free = free[len(free)-1], free[:len(free)-1]
			in[0] = register[i]<<8 | uint32(n.op)
			p.Code = append(p.Code, in)
		}
		for wire := firstWire[i]; wire != 0; wire = nextWire[wire-1] {
			p.Code = append(p.Code, Instruction{uint32(opOutput), release(Node(i)), 0, wire - 1})
		}
		if len(effects) > 0 && effects[0] == Node(i) {
			release(Node(i))
			effects = effects[1:]
		}
	}
	if p.Registers > maxRegisters || len(b.nodes) > math.MaxInt32 {
		return nil, errors.New("its program needs too many values at once")
	}
	return p, nil
}

// countUses counts the uses of each node by the outputs, the effects and whatever
// they need. It also returns a bound on the length of the code.
func (b *Builder) countUses() (uses []uint32, length int) {
	uses = make([]uint32, len(b.nodes))
	for _, roots := range [][]Node{b.outputs, b.effects, {Zero}} {
		for _, n := range roots {
			uses[n]++
		}
	}
	for i := len(b.nodes) - 1; i >= 0; i-- {
		if n := &b.nodes[i]; uses[i] > 0 && n.op != opConstant {
			length++
			for j := range n.op.operands() {
				uses[n.operand(j)]++
			}
		}
	}
	return uses, length + len(b.outputs)
}

// fuse merges each product that only one sum uses into that sum.
func (b *Builder) fuse(uses []uint32) {
	for i := range b.nodes {
		sum := &b.nodes[i]
		if sum.op != opcode(number.Add) || uses[i] == 0 {
			continue
		}
		for _, terms := range [][2]Node{{sum.b, sum.a}, {sum.a, sum.b}} {
			if product := b.nodes[terms[0]]; product.op == opcode(number.Mul) && uses[terms[0]] == 1 {
				*sum, uses[terms[0]] = node{op: opMulAdd, a: product.a, b: product.b, c: uint32(terms[1])}, 0
				break
			}
		}
	}
}

// prescale puts each large constant factor in Montgomery form, which halves the cost of its product.
func (b *Builder) prescale(uses []uint32) []uint32 {
	for i := range uses {
		n := b.nodes[i]
		if uses[i] == 0 || n.op != opMulAdd && n.op != opcode(number.Mul) {
			continue
		}
		if factor := b.Value(n.b); factor != nil && factor.Small == number.Large {
			scaled := b.Constant(b.field.ToMontgomery(factor))
			uses = append(uses, make([]uint32, len(b.nodes)-len(uses))...)
			uses[n.b]--
			uses[scaled]++
			if n.op != opMulAdd {
				uses[Zero]++ // its c
			}
			b.nodes[i].op, b.nodes[i].b = opScaleAdd, scaled
		}
	}
	return uses
}
