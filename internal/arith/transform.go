package arith

import (
	"slices"

	"github.com/provegraph/provegraph/internal/lanes"
)

// leastWideLog is the smallest size of a transform that is worth cutting into tiles.
const leastWideLog = 7

// wideTransforms are [transforms] on eight lanes.
//
// A transform from natural order splits x^n - 1 into halves again and again, and at every stage block j has
// the one factor root^reversed(j). The way back undoes those stages with the inverse root.
func wideTransforms(fr Field, logSize int, root, shift Scalar) transforms {
	factorsOf := func(root Scalar) []Scalar {
		factors := slices.Repeat([]Scalar{fr.One()}, 1<<(logSize-1))
		ReversedPowers(fr, logSize-1, fr.One(), root).multiply(fr, factors)
		return factors
	}
	root, overN := fr.ToMontgomery(root), fr.Inverse(fr.ToMontgomery(Scalar{1 << logSize}))
	forward, backward := factorsOf(root), factorsOf(fr.Inverse(root))
	unshift := ReversedPowers(fr, logSize, overN, fr.Inverse(fr.ToMontgomery(shift)))

	// A tile of 2^mostStages rows stays in a core's cache.
	const mostStages = 8
	count := max((logSize+mostStages-1)/mostStages, 2)
	passes := make([]pass, count)
	for i := range passes {
		passes[i] = newPass(fr.Lanes(), logSize, i*logSize/count, (i+1)*logSize/count)
	}
	return transforms{
		evaluate: func(a []Scalar) {
			for _, p := range slices.Backward(passes) {
				p.run(a, forward, true, nil)
			}
		},
		interpolate: func(a []Scalar, coset bool) {
			for i, p := range passes {
				var scale []uint64
				if i == count-1 && !coset {
					scale = overN[:]
				}
				p.run(a, backward, false, scale)
			}
			if coset {
				unshift.multiply(fr, a)
			}
		},
	}
}

// A pass takes some consecutive stages in one trip through memory. They mix the values whose indices differ only
// in some middle bits. A tile has a row for each value of those bits, and a lane for each of eight values of the others.
type pass struct {
	*lanes.Field
	stages, below int        // the middle bits, and those below them
	rows          []uint32   // the indices of the first tile
	factors       [][]uint32 // those of its factors, for each stage
}

func newPass(f *lanes.Field, logSize, first, end int) pass {
	p := pass{Field: f, stages: end - first, below: logSize - end}
	p.rows = list(make([]uint32, lanes.Width<<p.stages), func(i int) int { return p.start(i%lanes.Width) + i/lanes.Width<<p.below })
	for stage := range p.stages {
		p.factors = append(p.factors, list(make([]uint32, lanes.Width<<stage), func(i int) int { return i%lanes.Width>>p.below<<stage + i/lanes.Width }))
	}
	return p
}

// start returns the index of a column's first value.
func (p pass) start(column int) int {
	return column>>p.below<<(p.below+p.stages) + column&(1<<p.below-1)
}

// run multiplies the results by scale, unless that is nil.
func (p pass) run(a, factors []Scalar, merging bool, scale []uint64) {
	const words = len(Scalar{})
	Parallel(len(a)>>p.stages/lanes.Width, max(vectorGrain/4>>p.stages/lanes.Width, 1), func(lo, hi int) {
		tile, rest := p.Cut(p.Make(3<<p.stages), 1<<p.stages)
		defer clear(tile)
		scales, rest := p.Cut(rest, 1<<p.stages)
		if scale != nil {
			p.Fill(scales, scale)
		}
		byStage, loaded := make([]lanes.Vec, p.stages), -1
		for stage := range byStage {
			byStage[stage], rest = p.Cut(rest, 1<<stage)
		}
		for column := lo * lanes.Width; column < hi*lanes.Width; column += lanes.Width {
			if block := column >> p.below; block != loaded {
				for stage, v := range byStage {
					p.Load(v, View[uint64](factors[block<<stage:]), words, p.factors[stage])
				}
				loaded = block
			}
			memory := View[uint64](a[p.start(column):])
			p.Load(tile, memory, words, p.rows)
			for stage := range byStage {
				if merging {
					p.Merge(tile, byStage[p.stages-1-stage])
				} else {
					p.Spread(tile, byStage[stage])
				}
			}
			if scale != nil {
				p.Mul(tile, tile, scales)
			}
			p.Store(memory, words, p.rows, tile)
		}
	})
}
