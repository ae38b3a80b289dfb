package circom

import (
	"errors"

	"golang.org/x/crypto/blake2b"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/binfile"
)

// A Contribution is one party's step in the second phase of a key's ceremony.
type Contribution struct {
	Name string // may be empty
	// Hash is what snarkjs showed to the contributor.
	Hash [blake2b.Size]byte
	// Beacon says that the step's secret came from a public value.
	Beacon bool
}

// ReadContributions returns the contributions that a .zkey on curve c lists, oldest first. It does not
// check them: that takes the circuit and the powers of tau, and `snarkjs zkey verify` does it.
func ReadContributions(path string, c curve.Curve) ([]Contribution, error) {
	if stem := chunkedStem(path); stem != "" {
		body, err := readChunk(stem, zkeyContributions)
		if err != nil {
			return nil, err
		}
		list, err := parseContributions(body, c)
		return list, binfile.Blame(path, err)
	}
	return binfile.Read(path, zkeyFormat.magic, func(data []byte) ([]Contribution, error) {
		bodies, err := zkeyFormat.split(data)
		if err != nil {
			return nil, err
		}
		return parseContributions(bodies[zkeyContributions], c)
	})
}

const circuitHashSize = 64

func parseContributions(body []byte, c curve.Curve) (list []Contribution, _ error) {
	const transcriptSize, beaconType, nameParameter = 64, 1, 1
	s := &cursor{rest: body}
	s.bytes(circuitHashSize)
	for left := s.uint32(); left > 0; left-- {
		points := []curve.Point{s.point(c, curve.G1), s.point(c, curve.G1), s.point(c, curve.G1), s.point(c, curve.G2)}
		transcript, kind, parameters := s.bytes(transcriptSize), s.uint32(), s.bytes(s.uint32())
		if s.short {
			return nil, errors.New("its list of contributions is cut short")
		}
		var hashed []byte
		for _, p := range points {
			hashed = append(hashed, groupOf(c, p.Group()).Marshal(p.Bytes())...)
		}
		next := Contribution{Hash: blake2b.Sum512(append(hashed, transcript...)), Beacon: kind == beaconType}
		// The parameters are sorted, so a name comes first, after its length.
		if len(parameters) >= 2 && parameters[0] == nameParameter {
			next.Name = string(parameters[2:min(2+int(parameters[1]), len(parameters))])
		}
		list = append(list, next)
	}
	return list, nil
}
