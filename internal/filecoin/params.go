package filecoin

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/crypto/blake2b"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/bellman"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/filecoin/circuit"
	"github.com/provegraph/provegraph/internal/filecoin/sector"
	"github.com/provegraph/provegraph/internal/workload"
)

// A Key is a circuit's proving key together with the circuit's templates.
type Key struct {
	system  *circuit.System
	proving *groth16.ProvingKey
	params  *bellman.Params // nil for a key that was made in memory
	warning string
}

// ParamsDirectory returns where Lotus and Curio keep the keys on this machine.
func ParamsDirectory() string {
	return cmp.Or(os.Getenv("FIL_PROOFS_PARAMETER_CACHE"), "/var/tmp/filecoin-proof-parameters")
}

// KeyPath returns the path of the circuit's file in dir that has the extension ".params" or
// ".vk". If that file does not exist, it also returns a [*groth16.InputError] that says so.
func KeyPath(c sector.Circuit, dir, extension string) (string, error) {
	path := filepath.Join(dir, c.KeyName()+extension)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return path, &groth16.InputError{Path: dir, Err: fmt.Errorf("it has no key for %v, which is named %s", c, filepath.Base(path))}
	}
	return path, nil
}

// OpenKey maps a .params, which must not change until the key is closed. A key for another
// circuit gives a [*groth16.InputError].
func OpenKey(c sector.Circuit, path string) (*Key, error) {
	params, err := bellman.OpenParams(path)
	if err != nil {
		return nil, err
	}
	s := circuit.Record(c)
	var proving *groth16.ProvingKey
	if n := params.Counts(); n.Inputs != s.Inputs || n.Inputs+n.Aux != s.Variables || n.Domain < s.A.Rows() {
		err = &groth16.InputError{Path: path, Err: fmt.Errorf("it is for another circuit: it has %d inputs and %d private variables, and %v has %d and %d",
			n.Inputs, n.Aux, c, s.Inputs, s.Variables-s.Inputs)}
	} else {
		proving, err = params.KeyWithMasks(s.Density(s.A), s.Density(s.B))
	}
	if err != nil {
		return nil, errors.Join(err, params.Close())
	}
	key := newKey(s, proving)
	key.params = params
	return key, nil
}

// DevelopmentKey makes a key from a seed, with which anyone can forge proofs. The key computes
// its points as they are read, from a table of 32 bytes for each row of its domain.
func DevelopmentKey(c sector.Circuit, seed string) *Key {
	s, f := circuit.Record(c), arith.BLS12381.Fr()
	ceremony := workload.NewCeremony(s.A.Rows(), seed)
	basis := arith.Lagrange(f, ceremony.Domain.LogSize, ceremony.Domain.Root, f.One(), ceremony.Tau, f.One())
	return newKey(s, ceremony.Key(workload.Polynomials{
		Inputs: s.Inputs, Variables: s.Variables, InA: s.Density(s.A), InB: s.Density(s.B), At: s.Polynomials(basis),
	}))
}

func newKey(s *circuit.System, proving *groth16.ProvingKey) *Key {
	proving.TiledA, proving.TiledB, proving.TiledC, proving.Packing = s.A, s.B, s.C, s.Packing
	digest, _ := blake2b.New512(nil)               // fails only for a long key
	_ = bellman.WriteVerifyingKey(digest, proving) // a key that cannot be written gets the warning
	return &Key{system: s, proving: proving, warning: warning(s.Circuit, digest)}
}

// Circuit returns the circuit that the key proves.
func (k *Key) Circuit() sector.Circuit { return k.system.Circuit }

// Groth16 returns the key as the stages have it. Package bellman can write it.
func (k *Key) Groth16() *groth16.ProvingKey { return k.proving }

// Warning is empty if the key's verifying key has the digest that Filecoin publishes.
// Otherwise it says that the key is for development, and whoever uses the key must show it.
func (k *Key) Warning() string { return k.warning }

func warning(c sector.Circuit, digest hash.Hash) string {
	if hex.EncodeToString(digest.Sum(nil)[:16]) == c.OfficialDigest() {
		return ""
	}
	return fmt.Sprintf("DEVELOPMENT KEY: this is not the Filecoin network's key for %v, so the network will reject its proofs, and whoever made it can forge them", c)
}

// Close unmaps the key's file.
func (k *Key) Close() error {
	if k.params == nil {
		return nil
	}
	return k.params.Close()
}

// ReadVerifyingKey reads the circuit's .vk in dir, or else the start of its .params. It also
// returns what [Key.Warning] would.
func ReadVerifyingKey(c sector.Circuit, dir string) (_ *groth16.VerifyingKey, _ string, err error) {
	path, missing := KeyPath(c, dir, ".vk")
	if missing != nil {
		if path, err = KeyPath(c, dir, ".params"); err != nil {
			return nil, "", missing
		}
	}
	return readVerifyingKey(c, path)
}

func readVerifyingKey(c sector.Circuit, path string) (*groth16.VerifyingKey, string, error) {
	vk, err := bellman.ReadVerifyingKey(path)
	if err != nil {
		return nil, "", err
	}
	digest, _ := blake2b.New512(nil)
	_, err = binfile.Stream(path, func(r io.Reader, _ int64) (int64, error) { return io.CopyN(digest, r, bellman.VerifyingKeySize(vk)) })
	return vk, warning(c, digest), err
}
