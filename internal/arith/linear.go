package arith

// multiply multiplies p by a plain k.
func (g *group[F, A, J, E, PF, PA, PJ]) multiply(p PJ, k Scalar) PJ {
	if k != (Scalar{1}) {
		p.ScalarMultiplication(p, k.Big())
	}
	return p
}

func (g *group[F, A, J, E, PF, PA, PJ]) Transform(points []byte, scalars, roots []Scalar) {
	all, size := View[A](points), max(2*len(roots), 1)
	mustMatch(len(all), len(scalars))
	Parallel(len(all)/size, 1, func(lo, hi int) {
		block := make([]J, size)
		for first := lo * size; first < hi*size; first += size {
			for i := range block {
				g.multiply(PJ(&block[i]).FromAffine(&all[first+i]), scalars[first+i])
			}
			for gap := size / 2; gap > 0; gap /= 2 {
				for i := range size / 2 {
					x := &block[i/gap*2*gap+i%gap]
					y, difference := &block[i/gap*2*gap+i%gap+gap], *x
					PJ(&difference).SubAssign(y)
					PJ(x).AddAssign(y)
					*y = *g.multiply(&difference, roots[i%gap*len(roots)/gap])
				}
			}
			for i := range block {
				PA(&all[first+i]).FromJacobian(&block[i])
			}
		}
	})
}

func (g *group[F, A, J, E, PF, PA, PJ]) SumProducts(dst, points []byte, scalars []Scalar, ends []uint32) {
	sums, all := View[A](dst), View[A](points)
	mustMatch(len(sums), len(ends))
	Parallel(len(ends), 16, func(lo, hi int) {
		var j uint32
		if lo > 0 {
			j = ends[lo-1]
		}
		for i := lo; i < hi; i++ {
			var sum, term J
			for ; j < ends[i]; j++ {
				PJ(&sum).AddAssign(g.multiply(PJ(&term).FromAffine(&all[j]), scalars[j]))
			}
			PA(&sums[i]).FromJacobian(&sum)
		}
	})
}
