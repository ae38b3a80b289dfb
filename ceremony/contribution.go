package ceremony

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"unicode/utf16"

	"github.com/provegraph/provegraph/ceremony/internal/secret"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/circom"
)

// Source says where a contribution's secrets come from. The zero value draws them from crypto/rand.
type Source struct {
	// Name goes into the file, cut to 64 UTF-16 units.
	Name string
	// Entropy is any text, which is mixed with the system's randomness.
	Entropy string
	// Beacon, unless it is nil, is a public value of 1 to 255 bytes. The secrets then follow from hashing
	// it 2^Exponent times, where Exponent is from 10 to 63, so anyone can compute them.
	Beacon   []byte
	Exponent int
}

// Contribution describes a contribution that a file records.
type Contribution struct {
	// Name is the contributor's own word, which no hash covers.
	Name string
	// Hash is what the contributor publishes. In a .ptau it is that of the response.
	Hash Hash
	// NextChallenge is zero in a .zkey.
	NextChallenge Hash
	// Beacon and Exponent are those of its [Source].
	Beacon   []byte
	Exponent int
}

// Report describes a valid file.
type Report struct {
	// Hash is a .ptau's first challenge, or the hash of a .zkey's circuit.
	Hash          Hash
	Contributions []Contribution // oldest first
	// Warning is something to tell the user, or empty.
	Warning string
}

// warnOfBeacons replaces the warning if no contribution has secrets of its own.
func (r *Report) warnOfBeacons() {
	if len(r.Contributions) > 0 && !slices.ContainsFunc(r.Contributions, func(c Contribution) bool { return c.Beacon == nil }) {
		r.Warning = "every contribution is a beacon, so anyone can compute the secrets and forge proofs"
	}
}

func describe(o circom.Origin, hash, nextChallenge Hash) Contribution {
	return Contribution{o.Name, hash, nextChallenge, o.Beacon, o.Exponent}
}

func checkBeacon(beacon []byte, exponent int) error {
	if len(beacon) < 1 || len(beacon) > 255 || exponent < 10 || exponent > 63 {
		return fmt.Errorf("a beacon has 1 to 255 bytes and an exponent from 10 to 63, and this has %d bytes and the exponent %d", len(beacon), exponent)
	}
	return nil
}

func (s Source) origin() (circom.Origin, error) {
	units := utf16.Encode([]rune(s.Name))
	o := circom.Origin{Name: string(utf16.Decode(units[:min(len(units), 64)])), Beacon: s.Beacon, Exponent: s.Exponent}
	if err := checkBeacon(s.Beacon, s.Exponent); err != nil && (s.Beacon != nil || s.Exponent != 0) {
		return o, &groth16.InputError{Err: err}
	}
	return o, nil
}

// secrets returns the stream that a contribution draws from. The caller must wipe it.
func (j *job) secrets(o circom.Origin, entropy string) (*secret.Stream, error) {
	if o.Beacon == nil {
		return secret.Fresh(j.curve, entropy), nil
	}
	if err := checkBeacon(o.Beacon, o.Exponent); err != nil {
		return nil, err
	}
	var digest [sha256.Size]byte
	seed, logStep := o.Beacon, min(o.Exponent, 16)
	err := j.repeat("hashing the beacon", 1<<(o.Exponent-logStep), func() {
		for range 1 << logStep {
			digest = sha256.Sum256(seed)
			seed = digest[:]
		}
	})
	return secret.Seeded(j.curve, digest[:]), err
}

// binding returns the hash from which a proof's point of G2 follows.
type binding func(s, sx curve.Point) Hash

func (j *job) pointFor(h Hash) curve.Point { return secret.Seeded(j.curve, h[:]).Point(curve.G2) }

func (j *job) prove(stream *secret.Stream, x *secret.Secret, bind binding) circom.Knowledge {
	s := stream.Point(curve.G1)
	sx := x.Times(s)
	return circom.Knowledge{S: s, SX: sx, SPX: x.Times(j.pointFor(bind(s, sx)))}
}

// sameRatio reports whether b is the multiple of a in G1 that d is of c in G2.
func sameRatio(a, b, c, d curve.Point) bool {
	return arith.ID(a.Curve()).Pairing().IsOne(slices.Concat(a.Bytes(), b.Neg().Bytes()), slices.Concat(d.Bytes(), c.Bytes()))
}

// checkPoints refuses infinity too, which has every ratio.
func checkPoints(points ...curve.Point) error {
	for _, p := range points {
		if p.IsInfinity() {
			return errors.New("it has a point at infinity")
		}
		if err := p.Validate(); err != nil {
			return fmt.Errorf("it has a bad point: %w", err)
		}
	}
	return nil
}

// The sizes of random weights. A verifier's must hold against a cheat, and those of a result's own check only against an accident.
const (
	verifierBits = 128
	ownBits      = 32
)

// randomWeights returns a function that fills a list with weights of so many bits.
func randomWeights(bits int) func([]curve.Scalar) {
	return func(dst []curve.Scalar) {
		random := make([]byte, len(dst)*bits/8)
		_, _ = rand.Read(random) // never fails
		for i := range dst {
			copy(arith.Bytes(dst[i:i+1]), random[i*bits/8:][:bits/8])
		}
	}
}
