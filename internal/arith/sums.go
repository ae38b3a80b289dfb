package arith

import (
	"cmp"
	"slices"
	"sync"

	"github.com/consensys/gnark-crypto/ecc"
)

func (g *group[F, A, J, E, PF, PA, PJ]) MSM(points []byte, indices []uint32, scalars []Scalar) []byte {
	if indices == nil {
		mustMatch(len(points), len(scalars)*g.PointSize())
	} else {
		mustMatch(len(indices), len(scalars))
	}
	if g.lanes.IsWide() || len(scalars) == 0 {
		return g.wideMSM(View[uint64](points), indices, scalars)
	}
	chosen, factors := View[A](points), make([]Scalar, len(scalars))
	defer clear(factors)
	if all := chosen; indices != nil {
		chosen = make([]A, len(indices))
		Parallel(len(chosen), vectorGrain, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				chosen[i] = all[indices[i]]
			}
		})
	}
	g.fr.ToMontgomeryVector(factors, scalars)
	sum, err := PJ(new(J)).MultiExp(chosen, View[E](factors), ecc.MultiExpConfig{})
	if err != nil {
		panic(err) // it fails only on the lengths and the task count
	}
	return g.affineBytes(sum)
}

func indexAt(indices []uint32, i int) uint32 {
	if indices == nil {
		return uint32(i)
	}
	return indices[i]
}

func (g *group[F, A, J, E, PF, PA, PJ]) SumAt(points []byte, indices []uint32) []byte {
	var mu sync.Mutex
	sum := PJ(new(J))
	Parallel(len(indices), leastAdditions/2, func(lo, hi int) {
		part := g.sumInBuckets(View[uint64](points), indices[lo:hi])
		mu.Lock()
		defer mu.Unlock()
		sum.AddMixed(part)
	})
	return g.affineBytes(sum)
}

func (g *group[F, A, J, E, PF, PA, PJ]) Horner(xyzz []byte, shifts []int) []byte {
	mustMatch(len(xyzz), len(shifts)*2*g.PointSize())
	order := make([]int, len(shifts))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Compare(shifts[j], shifts[i]) })

	points := View[struct{ x, y, zz, zzz F }](xyzz)
	sum, term := PJ(new(J)), make([]F, 3)
	for rank, i := range order {
		if p := &points[i]; !PF(&p.zz).IsZero() {
			// As a Jacobian point it is (x * zz^2, y * zzz^2, zzz).
			x, y := PF(&term[0]), PF(&term[1])
			x.Mul(x.Square(&p.zz), &p.x)
			y.Mul(y.Square(&p.zzz), &p.y)
			term[2] = p.zzz
			sum.AddAssign(&View[J](term)[0])
		}
		next := 0
		if rank+1 < len(order) {
			next = shifts[order[rank+1]]
		}
		for range shifts[i] - next {
			sum.DoubleAssign()
		}
	}
	return g.affineBytes(sum)
}
