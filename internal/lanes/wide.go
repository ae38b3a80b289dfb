package lanes

import (
	"fmt"
	"math"
	"math/big"
)

// constants are laid out as the generator says.
type constants = [12]uint64

// assembly is the generated functions for elements of one length.
type assembly struct {
	mul, add, sub   func(c *constants, z, x, y *uint64, blocks int)
	square          func(c *constants, z, x *uint64, blocks int)
	dot             func(c *constants, z, x, y, v, w *uint64, blocks int)
	gather, scatter func(c *constants, x, memory *uint64, at *uint32, blocks, stride, limit int) (left int)
	zeros           func(mask *byte, x *uint64, blocks int)
	choose          func(z, x *uint64, mask *byte, blocks int)
	spread, merge   func(c *constants, x, w *uint64, groups, half int)
}

// wide checks all that the assembly trusts.
type wide struct {
	assembly
	constants    constants
	words, block int
}

func newWide(p *big.Int, words int) *wide {
	const limbBits = 52
	limbs, base := (64*words+limbBits-1)/limbBits, big.NewInt(1<<limbBits)
	w := &wide{assembly: assemblies[words], words: words, block: limbs * Width}
	over := limbs*limbBits - 64*words
	w.constants = constants{1<<limbBits - new(big.Int).ModInverse(p, base).Uint64(), 1<<limbBits - 1, 1 << over, 1<<(limbBits-over) - 1}
	for i := range limbs {
		limb := new(big.Int).Rsh(p, uint(i*limbBits))
		w.constants[4+i] = limb.Mod(limb, base).Uint64()
	}
	return w
}

// blocks returns how many a vector has. The lengths of others must be the same.
func (w *wide) blocks(v Vec, second, third int) int {
	if len(v) < w.block || second != len(v) || third != len(v) {
		panic(fmt.Sprintf("lanes: lengths %d, %d and %d", len(v), second, third))
	}
	return int(uint32(len(v)) / uint32(w.block))
}

func (w *wide) Mul(z, x, y Vec) {
	w.mul(&w.constants, &z[0], &x[0], &y[0], w.blocks(z, len(x), len(y)))
}
func (w *wide) Add(z, x, y Vec) {
	w.add(&w.constants, &z[0], &x[0], &y[0], w.blocks(z, len(x), len(y)))
}
func (w *wide) Sub(z, x, y Vec) {
	w.sub(&w.constants, &z[0], &x[0], &y[0], w.blocks(z, len(x), len(y)))
}
func (w *wide) Square(z, x Vec) { w.square(&w.constants, &z[0], &x[0], w.blocks(z, len(x), len(x))) }

func (w *wide) Dot(z, a, b, c, d Vec) {
	w.blocks(z, len(a), len(b))
	w.dot(&w.constants, &z[0], &a[0], &b[0], &c[0], &d[0], w.blocks(z, len(c), len(d)))
}

func (w *wide) Zeros(m Mask, x Vec) { w.zeros(&m[0], &x[0], w.blocks(x, len(m)*w.block, len(x))) }
func (w *wide) Choose(z, x Vec, m Mask) {
	w.choose(&z[0], &x[0], &m[0], w.blocks(z, len(x), len(m)*w.block))
}

func (w *wide) Load(z Vec, memory []uint64, stride int, at []uint32) {
	w.move(w.gather, z, memory, stride, at)
}
func (w *wide) Store(memory []uint64, stride int, at []uint32, x Vec) {
	w.move(w.scatter, x, memory, stride, at)
}

func (w *wide) move(kernel func(*constants, *uint64, *uint64, *uint32, int, int, int) int, x Vec, memory []uint64, stride int, at []uint32) {
	blocks, limit := w.blocks(x, len(at)/Width*w.block, len(x)), min((len(memory)-w.words)/stride, math.MaxUint32)
	if len(memory) < w.words || kernel(&w.constants, &x[0], &memory[0], &at[0], blocks, stride, limit) != 0 {
		panic("lanes: an index is out of range")
	}
}

// Spread is one stage of a transform from natural order. It cuts x into a group for each block w of factors, and replaces
// the halves (a, b) of that group by (a + b w, a - b w). Only a wide field of four words has it.
func (f *Field) Spread(x, factors Vec) { f.wide.butterflies(f.wide.spread, x, factors) }

// Merge is [Field.Spread] for a transform into natural order. It gives (a + b, (a - b) w).
func (f *Field) Merge(x, factors Vec) { f.wide.butterflies(f.wide.merge, x, factors) }

func (w *wide) butterflies(kernel func(*constants, *uint64, *uint64, int, int), x, factors Vec) {
	groups, half := len(factors)/w.block, len(x)/len(factors)/2
	w.blocks(x, 2*groups*half*w.block, len(x))
	kernel(&w.constants, &x[0], &factors[0], groups, half)
}
