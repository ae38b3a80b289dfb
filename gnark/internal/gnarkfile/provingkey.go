package gnarkfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/big"

	"github.com/consensys/gnark-crypto/ecc"
	gnark "github.com/consensys/gnark/backend/groth16"

	"github.com/provegraph/provegraph/gnark/internal/gnarkview"
	"github.com/provegraph/provegraph/groth16"
)

const dumpMarker = "\xef\xbe\xad\xde\x00\x00\x00\x00"

// keyStart is what a proving key's first bytes say.
type keyStart struct {
	layout layout
	dump   bool
	size   uint64
	flag   int // the offset of the byte after the domain, which asks for FFT tables
}

// startOfKey reads a domain: its size n, then 1/n, the root, the shift and their
// inverses. It knows the curve by the field in which they are inverses.
func startOfKey(data []byte) (keyStart, bool) {
	domain, dump := bytes.CutPrefix(data, []byte(dumpMarker))
	for _, l := range layouts {
		size := l.scalarSize()
		if len(domain) <= 8+5*size {
			continue
		}
		element := func(i int) *big.Int { return new(big.Int).SetBytes(domain[8+i*size:][:size]) }
		if areInverses(element(1), element(2), l.id) && areInverses(element(3), element(4), l.id) {
			return keyStart{l, dump, binary.BigEndian.Uint64(domain), len(data) - len(domain) + 8 + 5*size}, true
		}
	}
	return keyStart{}, false
}

func areInverses(a, b *big.Int, id ecc.ID) bool {
	product := new(big.Int).Mul(a, b)
	return product.Mod(product, id.ScalarField()).Cmp(big.NewInt(1)) == 0
}

// ReadProvingKey reads what WriteTo, WriteRawTo or WriteDump wrote. It does not
// check that the points are in their groups: a bad one gives an invalid proof.
func ReadProvingKey(path string) (gnark.ProvingKey, error) {
	return read(path, ProvingKey, func(data []byte) (gnark.ProvingKey, error) {
		start, _ := startOfKey(data)
		if gnarkview.CurveOf(start.layout.id) == 0 {
			return nil, errOtherKind
		}
		c := cursor{rest: data[start.flag+1:], layout: start.layout}
		h := walkProvingKey(&c, start.dump)
		if err := c.end(); err != nil {
			return nil, explainKey(err, data, start)
		}
		if h+1 != start.size && h != start.size {
			return nil, damaged(fmt.Errorf("it has %d H points for a domain of %d", h, start.size))
		}
		// Only gnark's own prover needs the FFT tables.
		r := io.MultiReader(bytes.NewReader(data[:start.flag]), bytes.NewReader([]byte{0}), bytes.NewReader(data[start.flag+1:]))
		pk := gnark.NewProvingKey(start.layout.id)
		if start.dump {
			return pk, damaged(pk.ReadDump(r))
		}
		_, err := pk.UnsafeReadFrom(r)
		return pk, damaged(err)
	})
}

// explainKey returns the error for a proving key whose walk failed. A key does not name its version.
func explainKey(err error, data []byte, start keyStart) error {
	// Until v0.9 the domain had no flag, and until v0.8 the key ended before its commitments.
	old := cursor{rest: data[start.flag:], layout: start.layout}
	if walkQueries(&old); old.err == nil && len(old.rest) == 0 {
		return olderFormat("proving key", "v0.8")
	}
	if walkBases(&old, old.uint32(wholeKey), old.list); old.end() == nil {
		return olderFormat("proving key", "v0.9")
	}
	if errors.Is(err, errTooLong) {
		return fmt.Errorf("%w, unless it is in the format of a gnark newer than v%v", err, newestKnown)
	}
	return err
}

// walkProvingKey walks what follows the domain, and returns the number of H points.
func walkProvingKey(c *cursor, dump bool) (h uint64) {
	if !dump {
		h = walkQueries(c)
		walkBases(c, c.uint32("the commitments"), c.list)
		return h
	}
	c.points("alpha, beta and delta", groth16.G1, 3)
	c.points("beta and delta in G2", groth16.G2, 2)
	walkMasks(c)
	commitments := c.uint32("the commitments")
	h = walkListsInG1(c.dumped)
	c.dumped("the B points in G2", groth16.G2)
	walkBases(c, commitments, c.dumped)
	return h
}

// walkQueries walks a key that is no dump up to its commitments, and returns the number of H points.
func walkQueries(c *cursor) (h uint64) {
	c.points("alpha, beta and delta", groth16.G1, 3)
	h = walkListsInG1(c.list)
	c.points("beta and delta in G2", groth16.G2, 2)
	c.list("the B points in G2", groth16.G2)
	walkMasks(c)
	return h
}

// A listWalker is [cursor.list] or [cursor.dumped].
type listWalker func(what string, g groth16.Group) uint64

func walkListsInG1(list listWalker) (h uint64) {
	list("the A points", groth16.G1)
	list("the B points in G1", groth16.G1)
	h = list("the H points", groth16.G1)
	list("the L points", groth16.G1)
	return h
}

func walkMasks(c *cursor) {
	const what = "the masks of the points at infinity"
	wires := c.uint64(what, binary.BigEndian)
	c.take(what, 2, 8)
	c.take(what, wires, 2)
}

func walkBases(c *cursor, commitments uint64, list listWalker) {
	for ; commitments > 0 && c.err == nil; commitments-- {
		list("a commitment's basis", groth16.G1)
		list("a commitment's basis", groth16.G1)
	}
}
