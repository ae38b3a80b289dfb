// Package witnesscalc reads and runs the graphs that circom-witnesscalc makes from a
// circuit's source. A graph is already a straight-line program. It has no assertions.
//
// The file is a magic string, a 64-bit count of nodes, that many protobuf messages,
// one more for the metadata, and the metadata's offset. Each message has its length before it.
package witnesscalc

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/cache"
	"github.com/provegraph/provegraph/stages/calculator/internal/number"
	"github.com/provegraph/provegraph/stages/calculator/internal/printer"
	"github.com/provegraph/provegraph/stages/calculator/internal/program"
	"github.com/provegraph/provegraph/stages/calculator/internal/signals"
)

var errDamaged = errors.New("it is a circom-witnesscalc graph that is damaged or cut short")

// A Graph is safe for concurrent use.
type Graph struct {
	signals.Shape
	signals.Table
	Program *program.Program

	pool *program.Pool `cache:"-"`
}

// Open compiles a graph, or finds its program in the cache.
func Open(file []byte, cacheDir string) (_ *Graph, err error) {
	entry := cache.Find(cacheDir, "graph", file)
	g := cache.Load[Graph](entry)
	if g == nil {
		if g, err = read(file); err != nil {
			return nil, err
		}
		cache.Store(entry, g)
	}
	g.pool = program.NewPool(g.Program, g.Curve, nil)
	return g, nil
}

func read(file []byte) (*Graph, error) {
	const magicSize, numberSize = len("wtns.graph.001"), 8
	if len(file) < magicSize+2*numberSize {
		return nil, errDamaged
	}
	if magic := string(file[:magicSize]); magic != "wtns.graph.001" && magic != "wtns.graph.002" {
		return nil, errors.New("it is a circom-witnesscalc graph of a version other than 1 and 2, which are supported")
	}
	count, body := binary.LittleEndian.Uint64(file[magicSize:]), file[magicSize+numberSize:len(file)-numberSize]
	nodesSize := binary.LittleEndian.Uint64(file[len(file)-numberSize:]) - uint64(magicSize+numberSize)
	if nodesSize > uint64(len(body)) || count > nodesSize {
		return nil, errDamaged
	}
	d := &decoder{}
	nodes, rest := body[:nodesSize], body[nodesSize:]
	metadata := d.next(&rest)
	g := &Graph{}
	if err := g.describe(d, metadata); err != nil {
		return nil, err
	}
	d.field, d.shape = number.NewField(g.Curve), g.Shape
	d.builder = program.NewBuilder(d.field)
	for ; count > 0 && d.err == nil; count-- {
		d.nodes = append(d.nodes, d.node(d.next(&nodes)))
	}
	var wires []uint32
	for f := range d.fields(metadata) {
		if f.number != 1 {
			continue
		}
		for wire := range d.numbers(f) {
			d.builder.Output(uint32(g.Variables), d.operand(wire))
			g.Variables++
			wires = append(wires, uint32(g.Variables))
		}
	}
	if d.err != nil {
		return nil, d.err
	}
	if g.Variables == 0 {
		return nil, errDamaged
	}
	var err error
	g.Program, err = program.Link(d.field, d.builder.Finish(g.Inputs, nil), wires, g.Variables, 0)
	return g, err
}

// describe reads the curve and the inputs from the metadata. The first version has
// no prime, and is always over BN254.
func (g *Graph) describe(d *decoder, metadata []byte) error {
	const inputByName, prime, typedInputs = 2, 3, 5
	g.Curve, g.Table = curve.BN254, signals.Table{}
	for f := range d.fields(metadata) {
		switch f.number {
		case inputByName:
			entry := d.message(f.bytes)
			place := d.message(entry[2].bytes)
			if place[1].value == 0 || place[1].value > maxInputs || place[2].value > maxInputs {
				return errDamaged
			}
			g.Table[signals.Hash(string(entry[1].bytes))] = signals.Place{Start: int(place[1].value) - 1, Size: int(place[2].value)}
		case prime:
			modulus := arith.LittleEndian(d.message(f.bytes)[1].bytes)
			g.Curve = signals.CurveOf(modulus)
			if g.Curve == 0 {
				return signals.ErrField
			}
		case typedInputs:
			d.fail(readTypedInputs(f.bytes, g.Table))
		}
	}
	for _, place := range g.Table {
		g.Inputs = max(g.Inputs, place.Start+place.Size)
	}
	return d.err
}

// The operators, in the order of their numbers in the file.
var binaryOperators = []number.Op{
	number.Mul, number.Div, number.Add, number.Sub, number.Pow, number.Quotient, number.Remainder,
	number.Eq, number.Neq, number.Lt, number.Gt, number.Leq, number.Geq, number.And, number.Or,
	number.Shl, number.Shr, number.BitOr, number.BitAnd, number.BitXor,
}

// With 0 as the other operand, these are the identity, not, the complement and the
// square root. They follow negation.
var unaryOperators = []number.Op{1: number.Add, number.Eq, number.Complement, number.Sqrt}

func (d *decoder) node(message []byte) program.Node {
	const input, constant, unary, binary, ternary = 1, 2, 3, 4, 5
	b := d.builder
	for f := range d.fields(message) {
		m := d.message(f.bytes)
		switch op := m[1].value; {
		case f.number == input && op == 0:
			return program.One
		case f.number == input && op <= uint64(d.shape.Inputs):
			return b.Param(int(op) - 1)
		case f.number == constant:
			var v number.Value
			s := d.shape.Curve.ScalarFromBig(arith.LittleEndian(d.message(m[1].bytes)[1].bytes))
			d.field.FromScalar(&v, &s)
			return b.Constant(&v)
		case f.number == unary && op == 0:
			return b.Apply(number.Sub, program.Zero, d.operand(m[2].value))
		case f.number == unary && op < uint64(len(unaryOperators)):
			return b.Apply(unaryOperators[op], d.operand(m[2].value), program.Zero)
		case f.number == binary && op < uint64(len(binaryOperators)):
			return b.Apply(binaryOperators[op], d.operand(m[2].value), d.operand(m[3].value))
		case f.number == ternary && op == 0:
			return b.Select(d.operand(m[2].value), d.operand(m[3].value), d.operand(m[4].value))
		case f.number != input:
			d.fail(fmt.Errorf("it is a circom-witnesscalc graph whose node %d has an unknown operation", len(d.nodes)))
		}
	}
	d.fail(errDamaged)
	return program.Zero
}

func (d *decoder) operand(index uint64) program.Node {
	if index >= uint64(len(d.nodes)) {
		d.fail(errDamaged)
		return program.Zero
	}
	return d.nodes[index]
}

// Run calculates the witness of a complete input.
func (g *Graph) Run(ctx context.Context, input []signals.Signal, witness []curve.Scalar, p *printer.Printer) error {
	return g.pool.Run(ctx, g.Arrange(input, g.Inputs), witness, p)
}

// Close frees its memory. No calculation may be under way.
func (g *Graph) Close() error { return g.pool.Close() }
