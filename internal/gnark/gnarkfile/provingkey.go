package gnarkfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math/big"

	"github.com/consensys/gnark-crypto/ecc"
	gnark "github.com/consensys/gnark/backend/groth16"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
)

// keyStart is what a proving key's first bytes say.
type keyStart struct {
	id   ecc.ID // unknown if it is no proving key
	dump bool
	size uint64
	flag int // the offset of the byte after the domain, which asks for FFT tables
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
			return keyStart{id, dump, binary.BigEndian.Uint64(domain), len(data) - len(domain) + 8 + 5*size}
		}
	}
	return keyStart{}
}

func areInverses(a, b *big.Int, id ecc.ID) bool {
	product := new(big.Int).Mul(a, b)
	return product.Mod(product, id.ScalarField()).Cmp(big.NewInt(1)) == 0
}

// ReadProvingKey reads what WriteTo, WriteRawTo or WriteDump wrote. It does not
// check that the points are in their groups: a bad one gives an invalid proof.
func ReadProvingKey(path string) (gnark.ProvingKey, error) {
	return read(path, ProvingKey, func(data []byte) (gnark.ProvingKey, error) {
		start := startOfKey(data)
		c := cursor{rest: data[min(start.flag+1, len(data)):], curve: gnarkview.CurveOf(start.id)}
		if c.curve == 0 {
			return nil, errOtherKind
		}
		h := walkProvingKey(&c, start.dump)
		if err := c.end(); err != nil {
			return nil, fmt.Errorf("%w, unless it is from a gnark before v0.10 or after v%v", err, newestKnown) // a key does not name its version
		}
		if h+1 != start.size && h != start.size {
			return nil, damaged(fmt.Errorf("it has %d H points for a domain of %d", h, start.size))
		}
		// Only gnark's own prover needs the FFT tables.
		r := io.MultiReader(bytes.NewReader(data[:start.flag]), bytes.NewReader([]byte{0}), bytes.NewReader(data[start.flag+1:]))
		pk := gnark.NewProvingKey(start.id)
		if start.dump {
			return pk, damaged(pk.ReadDump(r))
		}
		_, err := pk.UnsafeReadFrom(r)
		return pk, damaged(err)
	})
}

// walkProvingKey walks what follows the domain, and returns the number of H points. A dump has its lists last.
func walkProvingKey(c *cursor, dump bool) (h uint64) {
	var commitments uint64
	list := c.list
	c.points("alpha, beta and delta", curve.G1, 3)
	if dump {
		c.points("beta and delta in G2", curve.G2, 2)
		list, commitments = c.dumped, walkMasks(c)
	}
	list("the A points", curve.G1)
	list("the B points in G1", curve.G1)
	h = list("the H points", curve.G1)
	list("the L points", curve.G1)
	if !dump {
		c.points("beta and delta in G2", curve.G2, 2)
	}
	list("the B points in G2", curve.G2)
	if !dump {
		commitments = walkMasks(c)
	}
	for left := 2 * commitments; left > 0 && c.err == nil; left-- {
		list("a commitment's basis", curve.G1)
	}
	return h
}

// walkMasks also reads the count that follows them.
func walkMasks(c *cursor) (commitments uint64) {
	const what = "the masks of the points at infinity"
	wires := c.uint64(what, binary.BigEndian)
	c.take(what, 2, 8)
	c.take(what, wires, 2)
	return c.uint32("the commitments")
}
