package workload

import (
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
)

// Shape counts what decides the cost of a proof.
type Shape struct {
	Constraints int `json:"constraints"`
	Inputs      int `json:"inputs"` // with the constant one
	Aux         int `json:"aux"`
	PointsA     int `json:"points_a"`
	PointsB     int `json:"points_b"`
	NonZerosA   int `json:"non_zeros_a"`
	NonZerosB   int `json:"non_zeros_b"`
	NonZerosC   int `json:"non_zeros_c"`
}

// Filecoin is the shape of one partition of the PoRep of a 32 GiB sector.
var Filecoin = Shape{
	Constraints: 130_278_869, Inputs: 328, Aux: 130_169_893, PointsA: 129_753_620, PointsB: 33_112_282,
	NonZerosA: 309_405_051, NonZerosB: 130_327_340, NonZerosC: 282_656_500,
}

// PoRep is a circuit on BLS12-381 with the shape of [Filecoin], or a fraction
// of it. Of its witness, 1% is full-size values, and the rest half zeros and
// half ones.
//
// It is a ring of equal blocks, each of blockSize variables with one
// constraint each. A gate's operands are free variables of other blocks, each
// at its own random distance round the ring. So the wires are scattered, and
// yet a variable's column is known without storing a matrix.
//
// The inputs come first among the variables and last among the rows, where
// each has the row x 0 = 0 that binds it.
type PoRep struct {
	blocks int
	gates  [blockSize]gate
}

const blockSize = 1024

type kind uint8

// The kinds of variable z, each with its constraint. x, y, p and q are free
// bits, and f is a free field element.
const (
	freeBit    kind = iota // (1 - z) z = 0
	xor                    // (3z + x) y = z - x + 2y
	choose                 // (2z - p - q) y = z - q
	longChoose             // (2z - p - q + y) y = z - q + y
	freeField              // z 1 = z
	square                 // f f = z
	sum                    // z 1 = f + f', for a second free field element
)

// kindCounts are how many of each kind a block has, to match Filecoin's counts.
var kindCounts = [...]int{freeBit: 258, xor: 529, choose: 58, longChoose: 169, freeField: 3, square: 3, sum: 4}

// wire names a variable from within a block.
type wire struct {
	slot     int // in its block, or constantOne
	distance int // how many blocks further round the ring
}

const constantOne = -1

type term struct {
	wire
	coefficient int
}

type gate struct {
	kind     kind
	operands [3]wire
	sides    [3][]term // of A, B and C
}

// NewPoRep returns the circuit at a scale of up to 1.
func NewPoRep(scale float64) (*PoRep, error) {
	if !(scale > 0 && scale <= 1) {
		return nil, fmt.Errorf("the scale must be above 0 and at most 1, not %v", scale)
	}
	p := &PoRep{blocks: max(int(math.Round(scale*float64(Filecoin.Aux)/blockSize)), 1)}
	random := rand.New(rand.NewPCG(1, 2))
	slots := random.Perm(blockSize)
	var ofKind [len(kindCounts)][]int
	for k, count := range kindCounts {
		ofKind[k], slots = slots[:count], slots[count:]
	}
	for k, slots := range ofKind {
		free := ofKind[freeBit]
		if kind(k) >= freeField {
			free = ofKind[freeField]
		}
		for i, slot := range slots {
			g := &p.gates[slot]
			for j := range g.operands {
				g.operands[j] = wire{free[random.IntN(len(free))], random.IntN(p.blocks)}
			}
			if kind(k) == square {
				g.operands[0].slot = free[i] // so that every free field element is in B
			}
			g.kind = kind(k)
			g.constrain(wire{slot: slot})
		}
	}
	return p, nil
}

func (g *gate) constrain(z wire) {
	y, p, q, one := g.operands[0], g.operands[1], g.operands[2], wire{slot: constantOne}
	g.sides = [...][3][]term{
		freeBit:    {{{one, 1}, {z, -1}}, {{z, 1}}, nil},
		xor:        {{{z, 3}, {p, 1}}, {{y, 1}}, {{z, 1}, {p, -1}, {y, 2}}},
		choose:     {{{z, 2}, {p, -1}, {q, -1}}, {{y, 1}}, {{z, 1}, {q, -1}}},
		longChoose: {{{z, 2}, {p, -1}, {q, -1}, {y, 1}}, {{y, 1}}, {{z, 1}, {q, -1}, {y, 1}}},
		freeField:  {{{z, 1}}, {{one, 1}}, {{z, 1}}},
		square:     {{{y, 1}}, {{y, 1}}, {{z, 1}}},
		sum:        {{{z, 1}}, {{one, 1}}, {{y, 1}, {p, 1}}},
	}[g.kind]
}

// Variables returns the length of a witness.
func (p *PoRep) Variables() int { return Filecoin.Inputs + p.blocks*blockSize }

// Rows returns the number of constraints.
func (p *PoRep) Rows() int { return p.Variables() }

func (p *PoRep) logSize() int { return bits.Len(uint(p.Rows() - 1)) }

// variable returns the variable that a wire names from a block.
func (p *PoRep) variable(block int, w wire) int {
	if block += w.distance; block >= p.blocks {
		block -= p.blocks
	}
	return Filecoin.Inputs + block*blockSize + w.slot
}

// Shape counts the circuit.
func (p *PoRep) Shape() Shape {
	var nonZeros [3]int
	for _, g := range p.gates {
		for side, terms := range g.sides {
			nonZeros[side] += len(terms) * p.blocks
		}
	}
	columns := p.columns()
	return Shape{
		Constraints: p.Rows(), Inputs: Filecoin.Inputs, Aux: p.blocks * blockSize,
		PointsA: Filecoin.Inputs + len(columns.used(0))*p.blocks, PointsB: 1 + len(columns.used(1))*p.blocks,
		NonZerosA: nonZeros[0] + Filecoin.Inputs, NonZerosB: nonZeros[1], NonZerosC: nonZeros[2],
	}
}

// KeyBytes returns the host memory that a key of this circuit holds on to.
func (p *PoRep) KeyBytes() int64 { return int64(p.Rows()) * 32 }
