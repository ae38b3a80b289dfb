package device

import (
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device/internal/cpu"
)

func (im *cpuImage) kept() []derived {
	if kept := im.resident.onHost.Load(); kept != nil {
		return kept.vectors
	}
	return nil
}

func (im *cpuImage) combine(dst Vector, terms []Term) {
	products := make([][][]cpu.Addend, len(terms))
	for i, t := range terms {
		products[i] = [][]cpu.Addend{{{Factor: t.Factor, X: t.X.Host}}}
		if t.Y.Len > 0 {
			products[i] = append(products[i], []cpu.Addend{{Factor: im.fr.One(), X: t.Y.Host}})
		}
	}
	cpu.Formula(im.fr, dst.Host, products)
}

func (im *cpuImage) formula(dst Vector, products []Product) {
	onHost := make([][][]cpu.Addend, len(products))
	for i, product := range products {
		onHost[i] = make([][]cpu.Addend, len(product))
		for j, sum := range product {
			for _, a := range sum {
				onHost[i][j] = append(onHost[i][j], cpu.Addend{Factor: a.Factor, X: a.X.Host, Rotation: a.Rotation})
			}
		}
	}
	cpu.Formula(im.fr, dst.Host, onHost)
}

func (im *cpuImage) gather(dst Vector, table int, src Vector) {
	t := im.resident.spec.Tables[table]
	if src.Len > 0 {
		t.Values, t.Factors = src.Host, nil
	}
	cpu.Gather(im.fr, dst.Host, t.Indices, t.Values, t.Factors)
}

func (im *cpuImage) stretch(dst, src Vector, first, ratio curve.Scalar) {
	cpu.Stretch(im.fr, dst.Host, src.Host, first, ratio)
}

// invert takes each plain x for the Montgomery form of x/R, whose inverse is R²/x.
func (im *cpuImage) invert(dst, src Vector) {
	im.fr.InverseVector(dst.Host, src.Host)
	im.fr.ScaleVector(dst.Host, dst.Host, im.fr.FromMontgomery(curve.Scalar{1}))
}

func (im *cpuImage) prefixProducts(dst, src Vector) { cpu.Products(im.fr, dst.Host, src.Host) }

func (im *cpuImage) divide(dst, p Vector, x curve.Scalar) { cpu.Divide(im.fr, dst.Host, p.Host, x) }

func (im *cpuImage) evaluate(p Vector, x curve.Scalar) (curve.Scalar, error) {
	return cpu.Evaluate(im.fr, p.Host, x), nil
}

func (*cpuImage) copyIn(dst Vector, values []curve.Scalar) { copy(dst.Host, values) }

func (*cpuImage) copyOut(dst []curve.Scalar, src Vector) error {
	copy(dst, src.Host)
	return nil
}
