package filecoin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/bellman"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

// rowBytes is the size of a constraint's a and b together.
const rowBytes = 2 * arith.ScalarSize

// assignment is the inputs, the aux variables, a and b, as bellperson has them in
// memory: in Montgomery form.
type assignment struct {
	key    *key
	reader io.Reader
	size   int64
}

// sides returns the size of a and b.
func (a assignment) sides() int64 { return a.size - int64(a.key.Proving.Variables)*arith.ScalarSize }

func (a assignment) Rows() int { return int(a.sides() / rowBytes) }

func (a assignment) Check() error {
	if key := a.key.Proving; a.sides() <= 0 || a.sides()%rowBytes != 0 || a.Rows() > key.Domain.Size() {
		return &groth16.InputError{Err: fmt.Errorf(
			"it has %d bytes, which is not the key's %d variables and then a and b of up to %d rows", a.size, key.Variables, key.Domain.Size())}
	}
	return nil
}

func (a assignment) Prove(ctx context.Context, g *family.Graphs, priority stage.Priority) (family.Proof, error) {
	result, err := g.Prove(ctx, a.key.Loaded, a, pipelines.WithPriority(priority))
	if err != nil {
		return family.Proof{}, err
	}
	var public bytes.Buffer
	proof, err := bellman.AppendProof(nil, result.Proof)
	err = errors.Join(err, circom.WritePublic(&public, result.Public))
	return family.Proof{Proof: family.Output{Data: proof}, Public: family.Output{Data: public.Bytes(), JSON: true}, Verified: result.Verified}, err
}

func (assignment) Close() error { return nil }

func (a assignment) Synthesize(ctx context.Context, _ *groth16.ProvingKey, dst stages.Values) error {
	const piece = 1 << 18 // values
	fr := arith.ID(bellman.Curve).Fr()
	modulus := fr.Modulus()
	for v, vector := range [][]curve.Scalar{dst.Witness, dst.A, dst.B} {
		for part := range slices.Chunk(vector, piece) {
			if _, err := io.ReadFull(a.reader, arith.Bytes(part)); err != nil || ctx.Err() != nil {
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
	if dst.Witness[0] != (curve.Scalar{1}) {
		return &groth16.InputError{Err: errors.New("its first value is not the constant 1 in Montgomery form")}
	}
	return nil
}
