package circom

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/bits"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/inputfile"
)

const (
	zkeyProtocol = iota + 1
	zkeyHeader
	zkeyIC
	zkeyCoefficients
	zkeyA
	zkeyB1
	zkeyB2
	zkeyL
	zkeyH
	zkeyContributions
)

// The values of a zkey's protocol section.
const (
	protocolGroth16 = 1
	protocolPLONK   = 2
	protocolFflonk  = 10
)

var zkeyFormat = format{magic: "zkey", version: 1, kind: inputfile.Key, sections: map[uint32]string{
	zkeyProtocol: "protocol", zkeyHeader: "header", zkeyIC: "IC points", zkeyCoefficients: "coefficients",
	zkeyA: "A points", zkeyB1: "B points in G1", zkeyB2: "B points in G2", zkeyL: "L points", zkeyH: "H points",
	zkeyContributions: "contributions",
}}

// OpenKey maps a Groth16 .zkey and validates it. The key's queries are
// [curve.Points] that view the file, so the file must not change, and they
// must not be used once the key is closed. Its matrices, which have equally
// many rows, and its verifying key are copies.
//
// It also reads arkworks' form of a BN254 .zkey, an .arkzkey, compressed or not, and a
// chunked key, given any of its pieces or the name that they share.
func OpenKey(path string) (*groth16.ProvingKey, error) {
	if stem := chunkedStem(path); stem != "" {
		return openChunkedKey(stem)
	}
	wanted := func(head []byte) bool { return isZkey(head) || IsArkworksKey(head) }
	return binfile.Open(path, wanted, func(file *inputfile.Mapping) (*groth16.ProvingKey, error) {
		key, err := parseKey(file.Data)
		if err == nil {
			file.ForgetAll() // the matrices are copies
			key.Backing = file
		}
		return key, err
	})
}

// ParseKey is [OpenKey] for a .zkey in memory, which errors call name. The
// key's queries view data, so it must not change while the key is in use.
func ParseKey(name string, data []byte) (*groth16.ProvingKey, error) {
	key, err := parseKey(data)
	return key, binfile.Blame(name, err)
}

// CountPublic returns how many public signals a .zkey in memory has. It reads only the header. Its error does not name the key.
func CountPublic(data []byte) (int, error) {
	if ark := newArkReader(data); ark != nil {
		vk := ark.verifyingKey()
		return vk.IC.Len() - 1, ark.err
	}
	key, err := headerOf(data)
	if err != nil {
		return 0, err
	}
	return key.Public, nil
}

func headerOf(zkey []byte) (*groth16.ProvingKey, error) {
	bodies, err := zkeyFormat.split(zkey)
	if err != nil {
		return nil, err
	}
	return parseKeyHeader(bodies)
}

func isZkey(head []byte) bool { return bytes.HasPrefix(head, []byte(zkeyFormat.magic)) }

func parseKey(data []byte) (*groth16.ProvingKey, error) {
	if ark := newArkReader(data); ark != nil {
		return ark.key()
	}
	bodies, err := zkeyFormat.split(data)
	if err != nil {
		return nil, err
	}
	return keyOfSections(bodies)
}

func keyOfSections(bodies map[uint32][]byte) (*groth16.ProvingKey, error) {
	key, err := parseKeyHeader(bodies)
	if err = cmp.Or(err, zkeyFormat.require(bodies, zkeyIC, zkeyCoefficients, zkeyA, zkeyB1, zkeyB2, zkeyL, zkeyH)); err != nil {
		return nil, err
	}

	points := func(id uint32, g curve.Group, n int) curve.Points {
		if want := n * key.Curve.PointSize(g); len(bodies[id]) != want && err == nil {
			err = fmt.Errorf("%s has %d bytes, but its %d points need %d", zkeyFormat.describe(id), len(bodies[id]), n, want)
		}
		return curve.Points{Curve: key.Curve, Group: g, Data: bodies[id]}
	}
	ic := points(zkeyIC, curve.G1, key.Public+1)
	key.A.Points = points(zkeyA, curve.G1, key.Variables)
	key.B1.Points = points(zkeyB1, curve.G1, key.Variables)
	key.B2.Points = points(zkeyB2, curve.G2, key.Variables)
	key.L = groth16.Query{Points: points(zkeyL, curve.G1, key.Variables-key.Public-1), First: key.Public + 1}
	key.H = points(zkeyH, curve.G1, key.Domain.Size())
	if err != nil {
		return nil, err
	}
	ic.Data = bytes.Clone(ic.Data)
	key.VerifyingKey.IC = ic

	if key.MatrixA, key.MatrixB, err = parseCoefficients(bodies[zkeyCoefficients], key.Domain.Size()); err != nil {
		return nil, err
	}
	return key, key.Validate()
}

func checkProtocol(body []byte) error {
	const remedy = "not a Groth16 one: make it with `provegraph zkey new`"
	switch protocol := (&cursor{rest: body}).uint32(); protocol {
	case protocolGroth16:
		return nil
	case protocolPLONK:
		return errors.New("it is a PLONK key, " + remedy)
	case protocolFflonk:
		return errors.New("it is an fflonk key, " + remedy)
	default:
		return fmt.Errorf("it is a key for the unknown protocol %d, %s", protocol, remedy)
	}
}

// parseKeyHeader returns a key without its lists of points and its matrices.
func parseKeyHeader(bodies map[uint32][]byte) (*groth16.ProvingKey, error) {
	if err := cmp.Or(zkeyFormat.require(bodies, zkeyProtocol), checkProtocol(bodies[zkeyProtocol]), zkeyFormat.require(bodies, zkeyHeader)); err != nil {
		return nil, err
	}
	h := &cursor{rest: bodies[zkeyHeader]}
	q, r := h.prime(), h.prime()
	variables, public, size := h.uint32(), h.uint32(), h.uint32()
	if h.short {
		return nil, zkeyFormat.tooShort(zkeyHeader)
	}
	c, err := curveOf(r)
	switch {
	case err != nil:
		return nil, err
	case !bytes.Equal(q, primeBytes(groupOf(c, curve.G1).BaseModulus())):
		return nil, fmt.Errorf("its scalar field is that of %v but its base field is not", c)
	case public >= variables:
		return nil, fmt.Errorf("it claims %d public signals among %d variables", public, variables)
	case bits.OnesCount(uint(size)) != 1:
		return nil, fmt.Errorf("its domain size, %d, is no power of two", size)
	}
	key := &groth16.ProvingKey{Curve: c, Variables: variables, Public: public, Form: groth16.CosetValues}
	if key.Domain, err = NewDomain(c, bits.TrailingZeros(uint(size))); err != nil {
		return nil, err
	}
	key.Alpha1, key.Beta1, key.Beta2 = h.point(c, curve.G1), h.point(c, curve.G1), h.point(c, curve.G2)
	gamma2 := h.point(c, curve.G2)
	key.Delta1, key.Delta2 = h.point(c, curve.G1), h.point(c, curve.G2)
	if h.short {
		return nil, zkeyFormat.tooShort(zkeyHeader)
	}
	key.VerifyingKey = &groth16.VerifyingKey{Curve: c, Alpha1: key.Alpha1, Beta2: key.Beta2, Gamma2: gamma2, Delta2: key.Delta2}
	key.VerifyingKey.Development = isDevelopment(key.VerifyingKey, bodies[zkeyContributions])
	return key, nil
}

// PublicSignals returns how many a .zkey or an .arkzkey has, or 0 if it is damaged. It reads only a few pages.
func PublicSignals(path string) int {
	n, _ := binfile.Read(path, "", CountPublic)
	return n
}

// NewDomain returns the domain that snarkjs uses. It derives roots from 5 on
// both curves, and shifts by 25 when the field has no root of twice the order.
func NewDomain(c curve.Curve, logSize int) (curve.Domain, error) {
	const generator = 5
	fr := fieldOf(c)
	root, ok := fr.RootOfUnity(generator, logSize)
	if !ok {
		return curve.Domain{}, fmt.Errorf("%v has no domain of 2^%d points", c, logSize)
	}
	d := curve.Domain{LogSize: logSize, Root: fr.FromMontgomery(root), Shift: curve.Scalar{generator * generator}}
	if shift, ok := fr.RootOfUnity(generator, logSize+1); ok {
		d.Shift = fr.FromMontgomery(shift)
	}
	return d, nil
}
