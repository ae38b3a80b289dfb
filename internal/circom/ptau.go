package circom

import (
	"bytes"
	"fmt"
	"os"
	"slices"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/inputfile"
)

const (
	ptauHeader  = 1
	ptauPowers  = 2
	ptauRecords = 7
	ptauBases   = 12

	// MaxPower is the largest power of a .ptau.
	MaxPower = 28
)

var ptauFormat = format{magic: "ptau", version: 1, kind: inputfile.Ceremony, sections: map[uint32]string{
	ptauHeader: "header", 2: "tauG1", 3: "tauG2", 4: "alphaTauG1", 5: "betaTauG1", 6: "betaG2", ptauRecords: "contributions",
	12: "Lagrange tauG1", 13: "Lagrange tauG2", 14: "Lagrange alphaTauG1", 15: "Lagrange betaTauG1",
}}

// The lists of a .ptau, in the order of its sections.
const (
	TauG1 = iota
	TauG2
	AlphaG1
	BetaG1
	BetaG2
)

// PowersGroups has the group of each list.
var PowersGroups = [...]curve.Group{TauG1: curve.G1, TauG2: curve.G2, AlphaG1: curve.G1, BetaG1: curve.G1, BetaG2: curve.G2}

// Powers is a .ptau: the first phase of a ceremony, which serves every circuit of up to N = 2^Power rows.
type Powers struct {
	File  *os.File
	Curve curve.Curve
	// CeremonyPower is more than Power in a file that was truncated.
	Power, CeremonyPower int
	// Lists has τⁱ G1 for i < 2N - 1; then τⁱ G2, α τⁱ G1 and β τⁱ G1 for i < N; and β G2.
	Lists [len(PowersGroups)]List
	// Bases has the first four in Lagrange bases, if the file is Prepared. See [Powers.Basis].
	Bases    [BetaG2]List
	Prepared bool
	Records  []PowersRecord
}

// PowersLens returns how many points each list has at a power.
func PowersLens(power int) [len(PowersGroups)]int {
	n := 1 << power
	return [...]int{2*n - 1, n, n, n, 1}
}

// TopBasis returns the logarithm of the size of a list's largest basis.
func (p *Powers) TopBasis(list int) int {
	if list == TauG1 {
		return p.Power + 1
	}
	return p.Power
}

// Basis returns the inverse transform of a list's first 2^logSize points. The largest of TauG1 lacks the last
// of those, and takes infinity for it, unless the file was cut from a larger one.
func (p *Powers) Basis(list, logSize int) List {
	return p.Bases[list].Slice(1<<logSize-1, 2<<logSize-1)
}

// PowersRecord is one contribution to a .ptau.
type PowersRecord struct {
	// After has τ G1, τ G2, α G1, β G1 and β G2 after the contribution.
	After [len(PowersGroups)]curve.Point
	// Proofs are for the contributor's τ, α and β.
	Proofs [3]Knowledge
	// Partial is the state of the response's hash before it takes the proofs.
	Partial       [216]byte
	NextChallenge [64]byte
	Origin
}

// ProofPoints lists the points of the proofs, in the order of the file and of the response's hash.
func (r *PowersRecord) ProofPoints() []*curve.Point {
	tau, alpha, beta := &r.Proofs[0], &r.Proofs[1], &r.Proofs[2]
	return []*curve.Point{&tau.S, &tau.SX, &alpha.S, &alpha.SX, &beta.S, &beta.SX, &tau.SPX, &alpha.SPX, &beta.SPX}
}

func (r *PowersRecord) fields() recordFields {
	points := []*curve.Point{&r.After[0], &r.After[1], &r.After[2], &r.After[3], &r.After[4]}
	groups := slices.Concat(PowersGroups[:], slices.Repeat([]curve.Group{curve.G1}, 6), slices.Repeat([]curve.Group{curve.G2}, 3))
	return recordFields{append(points, r.ProofPoints()...), groups, [][]byte{r.Partial[:], r.NextChallenge[:]}, &r.Origin}
}

func (p *Powers) places() []place {
	places := []place{bodyPlace(ptauHeader, appendUint32s(appendPrime(nil, groupOf(p.Curve, curve.G1).BaseModulus()), p.Power, p.CeremonyPower))}
	for i, n := range PowersLens(p.Power) {
		places = append(places, listPlace(ptauPowers+uint32(i), &p.Lists[i], p.Curve, PowersGroups[i], n))
	}
	places = append(places, bodyPlace(ptauRecords, appendRecords(nil, p.Records, p.Curve)))
	for i := 0; i < len(p.Bases) && p.Prepared; i++ {
		places = append(places, listPlace(ptauBases+uint32(i), &p.Bases[i], p.Curve, PowersGroups[i], 2<<p.TopBasis(i)-1))
	}
	return places
}

// LayOut writes all of a new file but its lists, which it points at their places, and returns its size.
// It may be called again once the last record is complete.
func (p *Powers) LayOut(file *os.File) (int64, error) {
	p.File = file
	return ptauFormat.layOut(file, p.places())
}

// OpenPowers reads a .ptau's header and records, and checks the sizes of its sections. Close its File afterwards.
func OpenPowers(path string) (*Powers, error) { return openSections(path, parsePowers) }

func parsePowers(file *os.File, size int64) (*Powers, error) {
	found, bodies, err := ptauFormat.locate(file, size, ptauHeader, ptauRecords)
	if err == nil {
		err = ptauFormat.require(bodies, ptauHeader, ptauRecords)
	}
	if err != nil {
		return nil, err
	}
	h := &cursor{rest: bodies[ptauHeader]}
	q := h.prime()
	p := &Powers{File: file, Power: h.uint32(), CeremonyPower: h.uint32()}
	for _, c := range curve.All() {
		if bytes.Equal(q, primeBytes(groupOf(c, curve.G1).BaseModulus())) {
			p.Curve = c
		}
	}
	switch {
	case h.short:
		return nil, ptauFormat.tooShort(ptauHeader)
	case !p.Curve.Valid():
		return nil, fmt.Errorf("%s has the field of neither bn254 nor bls12-381", ptauFormat.describe(ptauHeader))
	case p.Power < 1 || p.Power > p.CeremonyPower || p.CeremonyPower > MaxPower:
		return nil, fmt.Errorf("%s claims power %d of a ceremony of power %d, and they must rise from 1 to at most %d",
			ptauFormat.describe(ptauHeader), p.Power, p.CeremonyPower, MaxPower)
	}
	if p.Records, err = parseRecords[PowersRecord](bodies[ptauRecords], p.Curve); err != nil {
		return nil, fmt.Errorf("%s: %w", ptauFormat.describe(ptauRecords), err)
	}
	for i := range p.Bases {
		_, has := found[ptauBases+uint32(i)]
		p.Prepared = p.Prepared || has
	}
	return p, ptauFormat.match(found, p.places())
}
