package gnarkfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math/big"

	gnark "github.com/consensys/gnark/backend/groth16"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/gnarkview"
)

const (
	dumpMarker = "\xef\xbe\xad\xde\x00\x00\x00\x00"
	// A domain is its size n, then 1/n, the root, the shift and their inverses.
	// A byte follows that asks for FFT tables.
	domainBytes = 8 + 5*arith.ScalarSize
)

// keyStart is what a proving key's first bytes say.
type keyStart struct {
	curve groth16.Curve // 0 if it is no key
	dump  bool
	size  uint64
	flag  int // the offset of the domain's last byte
}

// startOfKey knows the curve by the field in which the root has that inverse.
func startOfKey(data []byte) keyStart {
	domain, dump := bytes.CutPrefix(data, []byte(dumpMarker))
	if len(domain) <= domainBytes {
		return keyStart{}
	}
	element := func(i int) *big.Int { return new(big.Int).SetBytes(domain[8+i*arith.ScalarSize:][:arith.ScalarSize]) }
	for _, c := range curves {
		isOne := func(a, b *big.Int) bool { return c.ScalarFromBig(a.Mul(a, b)) == groth16.Scalar{1} }
		if isOne(element(1), element(2)) && isOne(element(3), element(4)) {
			return keyStart{c, dump, binary.BigEndian.Uint64(domain), len(data) - len(domain) + domainBytes}
		}
	}
	return keyStart{}
}

// ReadProvingKey reads what WriteTo, WriteRawTo or WriteDump wrote. It does not
// check that the points are in their groups: a bad one gives an invalid proof.
func ReadProvingKey(path string) (gnark.ProvingKey, error) {
	return read(path, ProvingKey, func(data []byte) (gnark.ProvingKey, error) {
		start := startOfKey(data)
		if start.curve == 0 {
			return nil, errOtherKind
		}
		c := cursor{rest: data[start.flag+1:], curve: start.curve}
		h := walkProvingKey(&c, start.dump)
		if err := c.end(); err != nil {
			return nil, err
		}
		if h+1 != start.size {
			return nil, damaged(fmt.Errorf("it has %d H points for a domain of %d", h, start.size))
		}
		// Only gnark's own prover needs the FFT tables.
		r := io.MultiReader(bytes.NewReader(data[:start.flag]), bytes.NewReader([]byte{0}), bytes.NewReader(data[start.flag+1:]))
		pk := gnark.NewProvingKey(gnarkview.ID(start.curve))
		if start.dump {
			return pk, damaged(pk.ReadDump(r))
		}
		_, err := pk.UnsafeReadFrom(r)
		return pk, damaged(err)
	})
}

// walkProvingKey walks what follows the domain, and returns the number of H points.
func walkProvingKey(c *cursor, dump bool) (h uint64) {
	list := c.list
	if dump {
		list = c.dumped
	}
	inG1 := func() {
		list("the A points", groth16.G1)
		list("the B points in G1", groth16.G1)
		h = list("the H points", groth16.G1)
		list("the L points", groth16.G1)
	}
	inG2 := func() { list("the B points in G2", groth16.G2) }

	if c.points("alpha, beta and delta", groth16.G1, 3); !dump {
		inG1()
	}
	if c.points("beta and delta in G2", groth16.G2, 2); !dump {
		inG2()
	}
	const masks = "the masks of the points at infinity"
	wires := c.uint64(masks, binary.BigEndian)
	c.take(masks, 2, 8)
	c.take(masks, wires, 2)
	commitments := c.uint32("the commitments")
	if dump {
		inG1()
		inG2()
	}
	for ; commitments > 0 && c.err == nil; commitments-- {
		list("a commitment's basis", groth16.G1)
		list("a commitment's basis", groth16.G1)
	}
	return h
}

// ReadVerifyingKey reads what WriteTo or WriteRawTo wrote, and checks it.
func ReadVerifyingKey(path string) (gnark.VerifyingKey, error) {
	return read(path, VerifyingKey, func(data []byte) (gnark.VerifyingKey, error) {
		c := curveOf(data, walkVerifyingKey)
		if c == 0 {
			return nil, errOtherKind
		}
		vk := gnark.NewVerifyingKey(gnarkview.ID(c))
		if _, err := vk.ReadFrom(bytes.NewReader(data)); err != nil {
			return nil, damaged(err)
		}
		_, err := gnarkview.VerifyingKeyOf(vk)
		return vk, err
	})
}

func walkVerifyingKey(c *cursor) {
	const what = "the key"
	c.points(what, groth16.G1, 2)
	c.points(what, groth16.G2, 2)
	c.points(what, groth16.G1, 1)
	c.points(what, groth16.G2, 1)
	c.list(what, groth16.G1)
	for lists := c.uint32(what); lists > 0 && c.err == nil; lists-- {
		c.take(what, c.uint32(what), 8)
	}
	c.points(what, groth16.G2, 2*c.uint32(what))
}
