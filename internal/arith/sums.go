package arith

import (
	"cmp"
	"slices"
	"sync"

	"github.com/consensys/gnark-crypto/ecc"
)

// pointGrain is the shortest run of point additions worth a goroutine.
const pointGrain = 1 << 9

func (g *group[F, A, J, E, PF, PA, PJ]) MultiExp(points []byte, scalars []Scalar, tasks int) []byte {
	const maxTasks = 1024 // gnark-crypto refuses more
	mustMatch(len(points), len(scalars)*g.PointSize())
	sum := PJ(new(J))
	if len(scalars) > 0 {
		config := ecc.MultiExpConfig{NbTasks: min(tasks, maxTasks)}
		if _, err := sum.MultiExp(View[A](points), View[E](scalars), config); err != nil {
			panic(err) // it fails only on the lengths and the task count
		}
	}
	return g.affineBytes(sum)
}

func (g *group[F, A, J, E, PF, PA, PJ]) SumAt(points []byte, indices []uint32) []byte {
	var mu sync.Mutex
	all, sum := View[A](points), PJ(new(J))
	Parallel(len(indices), pointGrain, func(lo, hi int) {
		part := PJ(new(J))
		for _, i := range indices[lo:hi] {
			part.AddMixed(&all[i])
		}
		mu.Lock()
		defer mu.Unlock()
		sum.AddAssign(part)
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
