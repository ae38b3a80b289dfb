package circom

import (
	"errors"
	"fmt"

	"golang.org/x/crypto/blake2b"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/binfile"
)

// ReadContributions describes the contributions that a .zkey on curve c lists, oldest first, each with the hash that
// snarkjs showed to its contributor. It does not check them: that takes the circuit and the powers of tau,
// and `snarkjs zkey verify` does it.
func ReadContributions(path string, c curve.Curve) ([]string, error) {
	if stem := chunkedStem(path); stem != "" {
		body, err := readChunk(stem, zkeyContributions)
		if err != nil {
			return nil, err
		}
		list, err := parseContributions(body, c)
		return list, binfile.Blame(path, err)
	}
	return binfile.Read(path, zkeyFormat.magic, func(data []byte) ([]string, error) {
		bodies, err := zkeyFormat.split(data)
		if err != nil {
			return nil, err
		}
		return parseContributions(bodies[zkeyContributions], c)
	})
}

const circuitHashSize = 64

func parseContributions(body []byte, c curve.Curve) (list []string, _ error) {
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
		var name []byte // the parameters are sorted, so it comes first, after its length
		if len(parameters) >= 2 && parameters[0] == nameParameter {
			name = parameters[2:min(2+int(parameters[1]), len(parameters))]
		}
		text := fmt.Sprintf("%q, hash %x", name, blake2b.Sum512(append(hashed, transcript...)))
		if kind == beaconType {
			text += ", from a beacon"
		}
		list = append(list, text)
	}
	return list, nil
}
