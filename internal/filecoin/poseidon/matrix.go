package poseidon

import "github.com/consensys/gnark-crypto/ecc/bls12-381/fr"

// matrix is a list of rows.
type matrix [][]fr.Element

func newMatrix(rows, columns int) matrix {
	m := make(matrix, rows)
	for i := range m {
		m[i] = make([]fr.Element, columns)
	}
	return m
}

// dot sets dst, which must not be an element of x or y, to their inner product.
func dot(dst *fr.Element, x, y []fr.Element) {
	var product fr.Element
	dst.Mul(&x[0], &y[0])
	for i := 1; i < len(x); i++ {
		dst.Add(dst, product.Mul(&x[i], &y[i]))
	}
}

// apply sets dst to m x.
func (m matrix) apply(dst, x []fr.Element) {
	for i, row := range m {
		dot(&dst[i], row, x)
	}
}

// addMultiple adds k times src to dst.
func addMultiple(dst, src []fr.Element, k fr.Element) {
	var product fr.Element
	for i := range dst {
		dst[i].Add(&dst[i], product.Mul(&k, &src[i]))
	}
}

func (m matrix) times(other matrix) matrix {
	product := newMatrix(len(m), len(other[0]))
	for i, row := range m {
		for j, k := range row {
			addMultiple(product[i], other[j], k)
		}
	}
	return product
}

// inverse eliminates without pivoting, which suits a Cauchy matrix: none of its minors is zero.
func (m matrix) inverse() matrix {
	n := len(m)
	work := newMatrix(n, 2*n)
	for i := range work {
		copy(work[i], m[i])
		work[i][n+i].SetOne()
	}
	for i, pivot := range work {
		scaled := make([]fr.Element, 2*n)
		addMultiple(scaled, pivot, *new(fr.Element).Inverse(&pivot[i]))
		for _, row := range work {
			addMultiple(row, scaled, *new(fr.Element).Neg(&row[i]))
		}
		work[i] = scaled
	}
	for i := range work {
		work[i] = work[i][n:]
	}
	return work
}
