package engine

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/bellman"
	"github.com/provegraph/provegraph/groth16/circom"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/keys"
	"github.com/provegraph/provegraph/stages"
)

type bellmanKey struct {
	file *bellman.Params
	key  *pipelines.Key
}

func loadBellman(ctx context.Context, g *graphs, key keys.Key) (_ loadedKey, err error) {
	file, err := bellman.OpenParams(key.Path(".params"))
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, file.Close())
		}
	}()
	density, err := readDensity(key.Path(".density"), file.Counts())
	if err != nil {
		return nil, &groth16.InputError{Path: key.Path(".density"), Err: inputfile.Cause(err)}
	}
	provingKey, err := file.Key(density)
	if err != nil {
		return nil, err
	}
	loaded, err := g.plain.LoadProvingKey(ctx, provingKey, nil)
	return &bellmanKey{file, loaded}, err
}

// readDensity reads the words of A's aux variables, B's inputs and B's aux variables.
func readDensity(path string, c bellman.Counts) (bellman.Density, error) {
	file, err := os.Open(path)
	if err != nil {
		return bellman.Density{}, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return bellman.Density{}, err
	}
	aux, inputs := (c.Aux+63)/64, (c.Inputs+63)/64
	words := make([]uint64, aux+inputs+aux)
	if info.Size() != 8*int64(len(words)) {
		return bellman.Density{}, fmt.Errorf("it has %d bytes, and the key's %d inputs and %d aux variables need %d", info.Size(), c.Inputs, c.Aux, 8*len(words))
	}
	err = binary.Read(file, binary.LittleEndian, words)
	return bellman.Density{AAux: words[:aux], BInput: words[aux : aux+inputs], BAux: words[aux+inputs:]}, err
}

func (k *bellmanKey) prove(ctx context.Context, g *graphs, r Request) (*api.Proof, error) {
	key := k.key.Groth16()
	const row = 2 * arith.ScalarSize
	rest := r.Size - int64(key.Variables)*arith.ScalarSize
	if rest <= 0 || rest%row != 0 || rest/row > int64(key.Domain.Size()) {
		return nil, &groth16.InputError{Err: fmt.Errorf(
			"it has %d bytes, which is not the key's %d variables and then a and b of up to %d rows", r.Size, key.Variables, key.Domain.Size())}
	}
	result, err := g.plain.Prove(ctx, k.key, assignment{r.Input, int(rest / row)}, pipelines.WithPriority(r.Priority))
	if err != nil {
		return nil, err
	}
	var public strings.Builder
	proof, err := bellman.AppendProof(nil, result.Proof)
	err = errors.Join(err, circom.WritePublic(&public, result.Public))
	return &api.Proof{Proof: proof, PublicJson: public.String(), Verified: result.Verified}, err
}

func (k *bellmanKey) hostBytes() int64 {
	key := k.key.Groth16()
	return gpu.VectorBytes(key.Variables) + 2*gpu.VectorBytes(key.Domain.Size()) + k.key.HostBytes()
}

func (k *bellmanKey) close() error { return errors.Join(k.key.Close(), k.file.Close()) }

// assignment is the inputs, the aux variables, a and b, as bellperson has them in
// memory: in Montgomery form.
type assignment struct {
	io.Reader
	rows int
}

func (a assignment) Rows() int { return a.rows }

func (a assignment) Synthesize(ctx context.Context, _ *groth16.ProvingKey, dst stages.Values) error {
	const piece = 1 << 18 // values
	fr := arith.BLS12381.Fr()
	modulus := fr.Modulus()
	for v, vector := range [][]groth16.Scalar{dst.Witness, dst.A, dst.B} {
		for part := range slices.Chunk(vector, piece) {
			if _, err := io.ReadFull(a.Reader, arith.Bytes(part)); err != nil || ctx.Err() != nil {
				return cmp.Or(err, ctx.Err())
			}
			for i := range part {
				if !part[i].Less(modulus) {
					return &groth16.InputError{Err: errors.New("it has a value outside the scalar field")}
				}
			}
			if v == 0 {
				fr.FromMontgomeryVector(part, part)
			}
		}
	}
	if dst.Witness[0] != (groth16.Scalar{1}) {
		return &groth16.InputError{Err: errors.New("its first value is not the constant 1 in Montgomery form")}
	}
	return nil
}
