package circom

import (
	"fmt"

	"golang.org/x/crypto/blake2b"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/binfile"
)

const circuitHashSize = 64

// KeyRecord is one contribution to a .zkey.
type KeyRecord struct {
	Delta curve.Point // in G1, after the contribution
	Knowledge
	// Transcript is the hash from which the proof's sp follows.
	Transcript [64]byte
	Origin
}

func (r *KeyRecord) fields() recordFields {
	return recordFields{
		[]*curve.Point{&r.Delta, &r.S, &r.SX, &r.SPX}, []curve.Group{curve.G1, curve.G1, curve.G1, curve.G2}, [][]byte{r.Transcript[:]}, &r.Origin,
	}
}

// Public returns what hashes cover of the record.
func (r *KeyRecord) Public() []byte {
	return append(Hashed(r.Delta, r.S, r.SX, r.SPX), r.Transcript[:]...)
}

// Hash returns the hash that a contributor publishes.
func (r *KeyRecord) Hash() [64]byte { return blake2b.Sum512(r.Public()) }

// Hashed returns points in the form that a ceremony's hashes take.
func Hashed(points ...curve.Point) (data []byte) {
	for _, p := range points {
		b := p.Bytes()
		arith.ID(p.Curve()).Lists(int(p.Group())).Marshal(b, b)
		data = append(data, b...)
	}
	return data
}

// ReadContributions describes the contributions that a .zkey on curve c lists, oldest first, each with the hash that
// its contributor was shown. It does not check them, which takes the circuit and the powers of tau.
func ReadContributions(path string, c curve.Curve) ([]string, error) {
	if stem := chunkedStem(path); stem != "" {
		body, err := readChunk(stem, zkeyContributions)
		if err != nil {
			return nil, err
		}
		list, err := describeContributions(body, c)
		return list, binfile.Blame(path, err)
	}
	return binfile.Read(path, zkeyFormat.magic, func(data []byte) ([]string, error) {
		bodies, err := zkeyFormat.split(data)
		if err != nil {
			return nil, err
		}
		return describeContributions(bodies[zkeyContributions], c)
	})
}

func describeContributions(body []byte, c curve.Curve) (list []string, _ error) {
	records, err := parseRecords[KeyRecord](body[min(circuitHashSize, len(body)):], c)
	for _, r := range records {
		text := fmt.Sprintf("%q, hash %x", r.Name, r.Hash())
		if r.Beacon != nil {
			text += ", from a beacon"
		}
		list = append(list, text)
	}
	return list, err
}
