package circom

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
)

// KeyFile is a .zkey as a ceremony's second phase sees it.
type KeyFile struct {
	File *os.File
	// Header has neither lists of points nor matrices.
	Header              *groth16.ProvingKey
	IC, A, B1, B2, L, H List
	// Coefficients has a count, and then Terms entries. See [AppendCoefficients].
	Coefficients Section
	Terms        int
	CircuitHash  [circuitHashSize]byte
	Records      []KeyRecord
}

// places lists the sections in snarkjs's order, which is another for a key without contributions.
func (k *KeyFile) places() []place {
	h := k.Header
	k.Coefficients.Size = CoefficientOffset(k.Terms)
	protocol, header := bodyPlace(zkeyProtocol, appendUint32s(nil, protocolGroth16)), bodyPlace(zkeyHeader, keyHeader(h))
	places := []place{
		protocol, header, {zkeyCoefficients, &k.Coefficients, appendUint32s(nil, k.Terms)},
		listPlace(zkeyIC, &k.IC, h.Curve, curve.G1, h.Public+1),
		listPlace(zkeyH, &k.H, h.Curve, curve.G1, h.Domain.Size()),
		listPlace(zkeyL, &k.L, h.Curve, curve.G1, h.Variables-h.Public-1),
		listPlace(zkeyA, &k.A, h.Curve, curve.G1, h.Variables),
		listPlace(zkeyB1, &k.B1, h.Curve, curve.G1, h.Variables),
		listPlace(zkeyB2, &k.B2, h.Curve, curve.G2, h.Variables),
		bodyPlace(zkeyContributions, appendRecords(slices.Clone(k.CircuitHash[:]), k.Records, h.Curve)),
	}
	if len(k.Records) > 0 {
		slices.SortFunc(places, func(p, q place) int { return cmp.Compare(p.id, q.id) })
	}
	return places
}

// LayOut is [Powers.LayOut] for a key.
func (k *KeyFile) LayOut(file *os.File) (int64, error) {
	k.File = file
	return zkeyFormat.layOut(file, k.places())
}

// OpenKeyFile is [OpenPowers] for a key.
func OpenKeyFile(path string) (*KeyFile, error) { return openSections(path, parseKeyFile) }

func parseKeyFile(file *os.File, size int64) (*KeyFile, error) {
	found, bodies, err := zkeyFormat.locate(file, size, zkeyProtocol, zkeyHeader, zkeyContributions)
	if err != nil {
		return nil, err
	}
	k := &KeyFile{File: file}
	k.Header, err = parseKeyHeader(bodies)
	if err = cmp.Or(err, zkeyFormat.require(bodies, zkeyCoefficients, zkeyContributions)); err != nil {
		return nil, err
	}
	count := make([]byte, 4)
	if _, err := file.ReadAt(count, found[zkeyCoefficients].Offset); err != nil {
		return nil, cutShort(err, zkeyFormat.describe(zkeyCoefficients))
	}
	k.Terms = int(le.Uint32(count))
	records := bodies[zkeyContributions][copy(k.CircuitHash[:], bodies[zkeyContributions]):]
	if k.Records, err = parseRecords[KeyRecord](records, k.Header.Curve); err != nil {
		return nil, fmt.Errorf("%s: %w", zkeyFormat.describe(zkeyContributions), err)
	}
	return k, zkeyFormat.match(found, k.places())
}

// CoefficientOffset returns where an entry lies in the coefficients' section.
func CoefficientOffset(entry int) int64 { return 4 + int64(entry)*entrySize }

// AppendCoefficients appends the entries of the rows from lo up to hi, in snarkjs's order: row by row, A before B.
func AppendCoefficients(entries []byte, a, b *curve.Matrix, lo, hi int) []byte {
	for row := lo; row < hi; row++ {
		entries = appendRow(appendRow(entries, 0, a, row), 1, b, row)
	}
	return entries
}
