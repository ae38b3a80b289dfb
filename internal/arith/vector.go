package arith

// vectorGrain is the shortest run of field operations worth a goroutine.
const vectorGrain = 1 << 12

func (f *field[E, V, PE, PV]) zip(dst, a, b []Scalar, op func(dst PV, a, b V)) {
	mustMatch(len(dst), len(a))
	mustMatch(len(dst), len(b))
	Parallel(len(dst), vectorGrain, func(lo, hi int) {
		d := V(View[E](dst[lo:hi]))
		op(&d, View[E](a[lo:hi]), View[E](b[lo:hi]))
	})
}

func (f *field[E, V, PE, PV]) AddVector(dst, a, b []Scalar) { f.zip(dst, a, b, PV.Add) }
func (f *field[E, V, PE, PV]) SubVector(dst, a, b []Scalar) { f.zip(dst, a, b, PV.Sub) }
func (f *field[E, V, PE, PV]) MulVector(dst, a, b []Scalar) { f.zip(dst, a, b, PV.Mul) }

func (f *field[E, V, PE, PV]) ScaleVector(dst, a []Scalar, factor Scalar) {
	k := E(factor)
	f.zip(dst, a, a, func(dst PV, a, _ V) { dst.ScalarMul(a, &k) })
}

func (f *field[E, V, PE, PV]) ToMontgomeryVector(dst, plain []Scalar) {
	f.ScaleVector(dst, plain, f.rSq)
}

func (f *field[E, V, PE, PV]) FromMontgomeryVector(dst, a []Scalar) {
	f.ScaleVector(dst, a, Scalar{1})
}

func (f *field[E, V, PE, PV]) Dot(a, b []Scalar) Scalar {
	if len(a) == 0 {
		return Scalar{}
	}
	// gnark-crypto's assembly reads a few bytes past its last element, which may be the end of a mapping.
	last := len(a) - 1
	v := V(View[E](a[:last]))
	return f.Add(Scalar(PV(&v).InnerProduct(View[E](b[:last]))), f.Mul(a[last], b[last]))
}

func (f *field[E, V, PE, PV]) InverseVector(dst, a []Scalar) {
	mustMatch(len(dst), len(a))
	Parallel(len(dst), vectorGrain, func(lo, hi int) {
		copy(dst[lo:hi], a[lo:hi])
		invertAll[E, PE](View[E](dst[lo:hi]))
	})
}

// invertAll inverts the non-zero elements of a in place. A block shares one
// inversion, and each element costs three products.
func invertAll[E any, PE element[E]](a []E) {
	const blockSize = 1 << 10
	prefix := make([]E, min(len(a), blockSize))
	running := PE(new(E))
	for len(a) > 0 {
		block := a[:min(len(a), blockSize)]
		a = a[len(block):]
		running.SetOne()
		for i := range block {
			if !PE(&block[i]).IsZero() {
				prefix[i] = *running
				running.Mul(running, &block[i])
			}
		}
		running.Inverse(running)
		for i := len(block) - 1; i >= 0; i-- {
			if !PE(&block[i]).IsZero() {
				PE(&prefix[i]).Mul(&prefix[i], running)
				running.Mul(running, &block[i])
				block[i] = prefix[i]
			}
		}
	}
}

func (f *field[E, V, PE, PV]) Powers(dst []Scalar, first, ratio Scalar) {
	Parallel(len(dst), vectorGrain, func(lo, hi int) {
		dst[lo] = f.Mul(first, f.Exp(ratio, uint64(lo)))
		d, k := View[E](dst[lo:hi]), E(ratio)
		for i := 1; i < len(d); i++ {
			PE(&d[i]).Mul(&d[i-1], &k)
		}
	})
}

func (f *field[E, V, PE, PV]) MatrixVector(dst []Scalar, offsets, columns []uint32, values, x []Scalar) {
	rows := max(len(offsets)-1, 0)
	clear(dst[rows:])
	d, vs, xs := View[E](dst), View[E](values), View[E](x)
	Parallel(rows, vectorGrain/4, func(lo, hi int) {
		term := PE(new(E))
		for row := lo; row < hi; row++ {
			dst[row] = Scalar{}
			sum := PE(&d[row])
			for k := offsets[row]; k < offsets[row+1]; k++ {
				if column := columns[k]; !x[column].IsZero() {
					sum.Add(sum, term.Mul(&vs[k], &xs[column]))
				}
			}
		}
	})
}

func (f *field[E, V, PE, PV]) VectorMatrix(dst []Scalar, offsets, columns []uint32, values, x []Scalar) {
	d, vs, xs := View[E](dst), View[E](values), View[E](x)
	// Each goroutine owns a range of columns, and passes over the others' entries.
	Parallel(len(dst), vectorGrain, func(lo, hi int) {
		clear(dst[lo:hi])
		term := PE(new(E))
		for row := range len(offsets) - 1 {
			for k := offsets[row]; k < offsets[row+1]; k++ {
				if column := int(columns[k]); lo <= column && column < hi {
					PE(&d[column]).Add(&d[column], term.Mul(&vs[k], &xs[row]))
				}
			}
		}
	})
}
