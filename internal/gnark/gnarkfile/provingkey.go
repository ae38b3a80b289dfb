package gnarkfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/big"
	"math/bits"

	"github.com/consensys/gnark-crypto/ecc"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/hostmem"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// keyStart is what a proving key's first bytes say.
type keyStart struct {
	id     ecc.ID // unknown if it is no proving key
	dump   bool
	size   uint64
	domain curve.Domain // for a supported curve
	end    int          // of the domain, after the flag that asks for FFT tables
}

// startOfKey reads a domain: its size n, then 1/n, the root, the shift and their
// inverses. It knows the curve by the field in which they are inverses.
func startOfKey(data []byte) keyStart {
	domain, dump := bytes.CutPrefix(data, []byte(gnarkview.DumpMarker))
	for _, id := range everyCurve {
		size := scalarSize(id)
		if len(domain) <= 8+5*size {
			continue
		}
		element := func(i int) *big.Int { return new(big.Int).SetBytes(domain[8+i*size:][:size]) }
		if areInverses(element(1), element(2), id) && areInverses(element(3), element(4), id) {
			start := keyStart{id: id, dump: dump, size: binary.BigEndian.Uint64(domain), end: len(data) - len(domain) + 8 + 5*size + 1}
			start.domain.LogSize = bits.TrailingZeros64(start.size)
			start.domain.Root, _ = arith.ScalarFromBig(element(1))
			start.domain.Shift, _ = arith.ScalarFromBig(element(3))
			return start
		}
	}
	return keyStart{}
}

func areInverses(a, b *big.Int, id ecc.ID) bool {
	product := new(big.Int).Mul(a, b)
	return product.Mod(product, id.ScalarField()).Cmp(big.NewInt(1)) == 0
}

// OpenProvingKey maps what WriteTo, WriteRawTo or WriteDump wrote. The lists of points are converted as they are read,
// which refuses any that gnark's UnsafeReadFrom does. The file is the key's backing, which the caller closes.
func OpenProvingKey(path string) (*gnarkview.FileKey, error) {
	return binfile.Open(path, binfile.Magic(""), func(file *inputfile.Mapping) (*gnarkview.FileKey, error) {
		return parse(file.Data, ProvingKey, func(data []byte) (*gnarkview.FileKey, error) {
			start := startOfKey(data)
			c := gnarkview.CurveOf(start.id)
			if c == 0 {
				return nil, errOtherKind
			}
			r := keyReader{cursor{rest: data[start.end:], curve: c}, file, start.dump}
			k := r.key()
			if err := r.end(); err != nil {
				return nil, fmt.Errorf("%w, unless it is from a gnark before v0.10 or after v%v", err, newestKnown) // a key does not name its version
			}
			if h := uint64(k.Points.H.Len()); h+1 != start.size && h != start.size {
				return nil, damaged(fmt.Errorf("it has %d H points for a domain of %d", h, start.size))
			}
			k.Size, k.Points.Domain, k.Points.Backing = start.size, start.domain, file
			return &gnarkview.FileKey{Key: k}, nil
		})
	})
}

// keyReader reads what follows a key's domain.
type keyReader struct {
	cursor
	file *inputfile.Mapping
	dump bool // which has its lists last, as they lie in memory
}

func (r *keyReader) key() gnarkview.Key {
	const g1, g2 = curve.G1, curve.G2
	k, commitments := gnarkview.Key{Curve: r.curve}, uint64(0)
	p := &k.Points
	p.Curve, p.Form = r.curve, groth16.ReversedCoefficients
	p.Alpha1, p.Beta1, p.Delta1 = r.point("alpha", g1), r.point("beta", g1), r.point("delta", g1)
	if r.dump {
		p.Beta2, p.Delta2, commitments = r.point("beta in G2", g2), r.point("delta in G2", g2), r.masks(&k)
	}
	p.A.Points, p.B1.Points = r.list("the A points", g1), r.list("the B points in G1", g1)
	p.H, p.L.Points = r.list("the H points", g1), r.list("the L points", g1)
	if !r.dump {
		p.Beta2, p.Delta2 = r.point("beta in G2", g2), r.point("delta in G2", g2)
	}
	p.B2.Points = r.list("the B points in G2", g2)
	if !r.dump {
		commitments = r.masks(&k)
	}
	for ; commitments > 0 && r.err == nil; commitments-- {
		const what = "a commitment's basis"
		k.Bases = append(k.Bases, gnarkview.Basis{Commit: r.list(what, g1), Knowledge: r.list(what, g1)})
	}
	return k
}

// encoded takes a list whose points all have the form of the first.
func (r *keyReader) encoded(what string, g curve.Group, count uint64) binfile.List {
	size, compressed := r.next(g)
	return binfile.List{File: r.file, Name: what, Curve: r.curve, Group: g, Data: r.take(what, count, size), Compressed: compressed}
}

func (r *keyReader) point(what string, g curve.Group) curve.Point {
	list, point := r.encoded(what, g, 1), curve.Points{Curve: r.curve, Group: g, Data: make([]byte, r.curve.PointSize(g))}
	if r.err == nil {
		if _, err := arith.ID(r.curve).Codec(int(g)).Decode(point.Data, list.Data, list.Compressed); err != nil {
			r.fail("it is damaged: in %s, %w", what, err)
		}
	}
	return point.At(0)
}

func (r *keyReader) list(what string, g curve.Group) curve.PointSource {
	if r.dump {
		return curve.Points{Curve: r.curve, Group: g, Data: r.take(what, r.uint64(what, binary.LittleEndian), r.curve.PointSize(g))}
	}
	return r.encoded(what, g, r.uint32(what)).Source()
}

// masks also reads the count that follows them.
func (r *keyReader) masks(k *gnarkview.Key) (commitments uint64) {
	const what = "the masks of the points at infinity"
	wires := r.uint64(what, binary.BigEndian)
	r.take(what, 2, 8)
	for _, mask := range []*[]bool{&k.InfinityA, &k.InfinityB} {
		given := r.take(what, wires, 1)
		absent := hostmem.Make[bool](len(given))
		arith.Parallel(len(given), 1<<18, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				absent[i] = given[i] != 0
			}
		})
		*mask = absent
	}
	return r.uint32("the commitments")
}
