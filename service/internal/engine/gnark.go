package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/consensys/gnark/backend"
	gnarkgroth16 "github.com/consensys/gnark/backend/groth16"

	"github.com/provegraph/provegraph/gnark"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/gnarkfile"
	"github.com/provegraph/provegraph/internal/gnarkview"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/keys"
)

type gnarkKey struct {
	key    *gnark.Key
	vk     gnarkgroth16.VerifyingKey
	shape  gnarkview.Shape
	counts gnarkfile.Counts
}

func loadGnark(ctx context.Context, g *graphs, key keys.Key) (loadedKey, error) {
	r1cs, errSystem := gnarkfile.ReadSystem(key.Path(".r1cs"))
	vk, errVK := gnarkfile.ReadVerifyingKey(key.Path(".vk"))
	if err := cmp.Or(errSystem, errVK); err != nil {
		return nil, err
	}
	pk, err := gnarkfile.ReadProvingKey(key.Path(".pk"))
	if err != nil {
		return nil, err
	}
	system, errSystem := gnarkview.SystemOf(r1cs)
	view, _, errPK := gnarkview.KeyOf(pk)
	if err := cmp.Or(errSystem, errPK); err != nil {
		return nil, &KeyError{err}
	}
	k := &gnarkKey{vk: vk, shape: system.Shape()}
	k.counts = gnarkfile.Counts{Public: k.shape.Public, Secret: len(system.Secret)}
	provingKey, err := view.Groth16(k.shape)
	if err != nil {
		return nil, &groth16.InputError{Path: key.Path(".pk"), Err: err}
	}
	if err := gnarkview.CheckPair(provingKey, len(k.shape.Commitments), vk); err != nil {
		return nil, &groth16.InputError{Path: key.Path(".vk"), Err: err}
	}
	k.key, err = g.gnark.LoadKey(ctx, r1cs, pk)
	return k, err
}

func (k *gnarkKey) prove(ctx context.Context, g *graphs, r Request) (*api.Proof, error) {
	const header = 12
	// One byte more shows an input that is too long, without reading all of it.
	data, err := io.ReadAll(io.LimitReader(r.Input, header+int64(k.counts.Public+k.counts.Secret)*arith.ScalarSize+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) < r.Size {
		return nil, &groth16.InputError{Err: fmt.Errorf("it is too long for a gnark witness of %d public and %d secret values", k.counts.Public, k.counts.Secret)}
	}
	full, err := gnarkfile.ParseWitness(data, k.shape.Curve, k.counts)
	if err != nil {
		return nil, err
	}
	hash, err := gnarkfile.NewHash(cmp.Or(r.HashToField, "default"), k.shape.Curve)
	if err != nil {
		return nil, &groth16.InputError{Err: err}
	}
	options := []backend.ProverOption{backend.WithProverHashToFieldFunction(hash)}
	if g.verifies() {
		options = append(options, gnark.WithVerifyingKey(k.vk))
	}
	key, err := g.gnark.Adopt(k.key)
	if err != nil {
		return nil, err
	}
	proof, err := g.gnark.ProveAt(ctx, r.Priority, key, full, options...)
	if err != nil {
		return nil, blameKey(err) // the witness has been checked
	}
	public, err := full.Public()
	if err != nil {
		return nil, err
	}
	var encoded bytes.Buffer
	_, errProof := proof.WriteTo(&encoded)
	publicBytes, err := public.MarshalBinary()
	return &api.Proof{Proof: encoded.Bytes(), PublicWitness: publicBytes, Verified: g.verifies()}, errors.Join(errProof, err)
}

// hostBytes counts the wires, a and b, and the solver's own copies with c.
func (k *gnarkKey) hostBytes() int64 {
	return 2*gpu.VectorBytes(k.shape.Wires) + 5*gpu.VectorBytes(k.shape.Rows)
}

func (k *gnarkKey) close() error { return k.key.Close() }
