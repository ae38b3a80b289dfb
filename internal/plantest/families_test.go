//go:build linux

package plantest

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	gnarkgroth16 "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/frontend"
	"github.com/sourcegraph/conc/iter"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gnark"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/gnarktest"
	"github.com/provegraph/provegraph/internal/prepared"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stages"
)

const inputs = 5

// A family is a key with its inputs.
type family struct {
	name string
	load func(context.Context, *pipelines.Prover, gpu.LoadOptions) (*gpu.Key, prove, error)
	// masked says that its witnesses are random, so that its proofs cannot be compared.
	masked bool
}

// prove returns the three points of a verified proof of each input, which are all in the graph at once.
type prove func(context.Context, *pipelines.Prover) ([][3]string, error)

func ofKey(name string, key *groth16.ProvingKey, sources []stages.Source) family {
	return family{name: name, load: func(ctx context.Context, p *pipelines.Prover, o gpu.LoadOptions) (*gpu.Key, prove, error) {
		loaded, err := p.Load(ctx, key, o)
		return loaded, func(ctx context.Context, p *pipelines.Prover) (proofs [][3]string, _ error) {
			results, err := p.ProveAll(ctx, loaded, sources)
			for _, r := range results {
				if err := groth16.Verify(key.VerifyingKey, r.Public, r.Proof); err != nil {
					return nil, err
				}
				proofs = append(proofs, [3]string{string(r.Proof.A.Bytes()), string(r.Proof.B.Bytes()), string(r.Proof.C.Bytes())})
			}
			return proofs, err
		}, err
	}}
}

// zkey writes a circuit's key, and its prepared points if with is not nil.
func zkey(t *testing.T, c circuit, with func(*groth16.ProvingKey)) *groth16.ProvingKey {
	var file, points bytes.Buffer
	path := filepath.Join(t.TempDir(), "circuit.zkey")
	require.NoError(t, circom.WriteKey(&file, must(circom.Setup(c.ConstraintSystem))))
	require.NoError(t, os.WriteFile(path, file.Bytes(), 0o600))
	key := must(circom.OpenKey(path))
	t.Cleanup(func() { require.NoError(t, key.Close()) })
	if with != nil {
		backend, whole := must(device.Open(device.Options{Device: "cpu"})), *key
		with(&whole)
		require.NoError(t, prepared.Write(t.Context(), &points, key, must(prepared.Make(t.Context(), backend, &whole, prepared.Options{})).Sources))
		require.NoError(t, os.WriteFile(prepared.PathOf(path), points.Bytes(), 0o600))
		require.NoError(t, backend.Close())
	}
	return key
}

// bits has enough rows that constrain a bit for its key to be prepared as it loads.
type bits gnarktest.Square

func (c *bits) Define(api frontend.API) error {
	for _, bit := range api.ToBinary(c.X, 12) {
		api.AssertIsEqual(api.Mul(bit, api.Sub(bit, 1)), 0)
	}
	return (*gnarktest.Square)(c).Define(api)
}

func ofGnark(t *testing.T, name string, c curve.Curve, circuit frontend.Circuit, masked bool) family {
	s := gnarktest.New(t, c, circuit)
	return family{name: name, masked: masked, load: func(ctx context.Context, p *pipelines.Prover, o gpu.LoadOptions) (*gpu.Key, prove, error) {
		key, err := (&gnark.Prover{Prover: p}).LoadKey(ctx, s.System, s.PK, o)
		if err != nil {
			return nil, nil, err
		}
		return key.Loaded(), func(ctx context.Context, p *pipelines.Prover) ([][3]string, error) {
			return iter.Mapper[int64, [3]string]{MaxGoroutines: inputs}.MapErr([]int64{0, 1, 5, 1000, 4095}, func(x *int64) ([3]string, error) {
				w := s.Witness(t, gnarktest.Root(*x))
				proof, err := (&gnark.Prover{Prover: p}).Prove(ctx, key, w, gnark.WithVerifyingKey(s.VK))
				if err != nil {
					return [3]string{}, err
				}
				return pointsOf(c, proof), s.Verify(proof, w)
			})
		}, nil
	}}
}

func pointsOf(c curve.Curve, proof gnarkgroth16.Proof) [3]string {
	var raw bytes.Buffer
	must(proof.WriteRawTo(&raw))
	return [3]string{string(raw.Next(c.PointSize(curve.G1))), string(raw.Next(c.PointSize(curve.G2))), string(raw.Next(c.PointSize(curve.G1)))}
}

func families(t *testing.T) (all []family) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, on := range curve.All() {
		c := newCircuit(on, random)
		var witnesses, withSides, packed []stages.Source
		for range inputs {
			v := c.assignment(random)
			witnesses, withSides, packed = append(witnesses, stages.Values{Witness: v.Witness}), append(withSides, v), append(packed, packable(v.Witness))
		}
		withC := zkey(t, c, func(key *groth16.ProvingKey) { require.NoError(t, c.Complete(key)) })
		if on == curve.BN254 {
			for i, source := range withSides { // snarkjs binds each public value in a row of its own
				v, binding := source.(stages.Values), make([]curve.Scalar, 1+public)
				arith.ID(on).Fr().ToMontgomeryVector(binding, v.Witness[:1+public])
				withSides[i] = stages.Values{Witness: v.Witness, A: append(v.A, binding...), B: append(v.B, make([]curve.Scalar, 1+public)...)}
			}
			all = append(all,
				ofKey("a zkey", zkey(t, c, nil), witnesses),
				ofKey("a zkey prepared without C", zkey(t, c, func(*groth16.ProvingKey) {}), packed),
				ofKey("a prepared zkey with a and b given", withC, withSides))
		} else {
			all = append(all, ofKey("a prepared zkey", withC, witnesses), ofKey("bellman", c.bellmanKey(), withSides),
				ofKey("tiles", c.tiledKey(), packed), ofKey("tiles with whole witnesses", c.tiledKey(), append(witnesses[:2:2], packed[2:]...)))
		}
		all = append(all, ofGnark(t, fmt.Sprint("gnark on ", on), on, new(bits), false))
	}
	return append(all, ofGnark(t, "gnark with commitments", curve.BN254, new(gnarktest.Committed), true))
}
