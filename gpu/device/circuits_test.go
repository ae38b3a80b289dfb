//go:build linux

package device_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/workload"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stages"
)

var blinding = groth16.Blinding{R: curve.Scalar{3, 1}, S: curve.Scalar{4, 1}}

// circuit is a key, an assignment, and the proof that the CPU makes of them.
type circuit struct {
	key    *groth16.ProvingKey // with its points in memory
	logs   *groth16.ProvingKey // the same, as logarithms
	values stages.Values
	proof  groth16.Proof
}

var (
	bits  = generated(2, 1) // the quickest to prove
	tiny  = generated(2, 0)
	mixed = generated(5, 0.7)
	dense = generated(6, 0)

	porep = sync.OnceValue(func() *circuit { return newCircuit(withoutMatrices(328, 1352)) })
)

// withoutMatrices returns a key in bellman's form, as a PoRep's is, and an assignment that is mostly
// bits. Each variable z has a row: z z = z for every fourth, and z 1 = z for the others.
func withoutMatrices(inputs, n int) (*groth16.ProvingKey, stages.Values) {
	f, ceremony := arith.BLS12381.Fr(), workload.NewCeremony(n, "test")
	basis := arith.Lagrange(f, ceremony.Domain.LogSize, ceremony.Domain.Root, f.One(), ceremony.Tau, f.One())
	inA, inB, atB := make([]uint64, (n+63)/64), make([]uint64, (n+63)/64), make([]curve.Scalar, n)
	v := stages.Values{Witness: make([]curve.Scalar, n), A: make([]curve.Scalar, n), B: make([]curve.Scalar, n)}
	for z := range n {
		factor := 0
		v.Witness[z] = curve.Scalar{workload.Stream(1).Word(z) & 1}
		switch {
		case z == 0:
			v.Witness[z] = curve.Scalar{1}
		case z >= inputs && z%4 == 0:
			factor = z
		case z < inputs || z%100 == 1:
			v.Witness[z] = workload.Stream(2).Scalars(curve.BLS12381)(z)
		}
		v.A[z], v.B[z] = f.ToMontgomery(v.Witness[z]), f.ToMontgomery(v.Witness[factor])
		inA[z/64] |= 1 << (z % 64)
		inB[factor/64] |= 1 << (factor % 64)
		atB[factor] = f.Add(atB[factor], basis[z])
	}
	return ceremony.Key(workload.Polynomials{Inputs: inputs, Variables: n, InA: inA, InB: inB, At: func(side, z int) fr.Element {
		return fr.Element([...][]curve.Scalar{basis, atB, basis}[side][z])
	}}), v
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func generated(logSize int, boolean float64) func() *circuit {
	return sync.OnceValue(func() *circuit {
		c := must(workload.NewCircuit(curve.BN254, logSize, boolean))
		witness := make([]curve.Scalar, c.System.Variables)
		c.Witness(witness, 1)
		if boolean == 1 {
			witness[1], witness[2] = curve.Scalar{}, curve.Scalar{} // no constraint has the public value
		}
		return newCircuit(must(circom.Setup(c.System)), stages.Values{Witness: witness})
	})
}

func newCircuit(logs *groth16.ProvingKey, values stages.Values) *circuit {
	key := *logs
	for q, source := range sourcesOf(&key) {
		points := curve.Points{Curve: key.Curve, Group: q.Group()}
		points.Data = make([]byte, (*source).Len()*key.Curve.PointSize(q.Group()))
		must(0, (*source).ReadPoints(points.Data, 0))
		*source = points
	}
	c := &circuit{key: &key, logs: logs, values: values}
	c.proof = c.proveOnCPU()
	return c
}

func (c *circuit) proveOnCPU() groth16.Proof {
	ctx, prover := context.Background(), must(pipelines.Open(pipelines.Config{Device: "cpu"}))
	defer func() { must(0, prover.Close()) }()
	return must(prover.Prove(ctx, must(prover.Load(ctx, c.key, gpu.LoadOptions{Off: whole})), c.values, pipelines.WithBlinding(blinding))).Proof
}

func sourcesOf(key *groth16.ProvingKey) map[gpu.Query]*curve.PointSource {
	return map[gpu.Query]*curve.PointSource{
		gpu.A: &key.A.Points, gpu.B1: &key.B1.Points, gpu.B2: &key.B2.Points, gpu.L: &key.L.Points, gpu.H: &key.H,
	}
}

// withH returns the key with a hook in front of every read of its H points.
func (c *circuit) withH(before func() error) *groth16.ProvingKey {
	key := *c.key
	key.H = hookedPoints{key.H, before}
	return &key
}

type hookedPoints struct {
	curve.PointSource
	before func() error
}

func (h hookedPoints) ReadPoints(dst []byte, first int) error {
	if err := h.before(); err != nil {
		return err
	}
	return h.PointSource.ReadPoints(dst, first)
}

// mapped writes the key to a .zkey, and opens that.
func (c *circuit) mapped(t *testing.T) (*groth16.ProvingKey, string) {
	path := filepath.Join(t.TempDir(), "circuit.zkey")
	file := must(os.Create(path))
	require.NoError(t, circom.WriteKey(file, c.key))
	require.NoError(t, file.Close())
	key := must(circom.OpenKey(path))
	t.Cleanup(func() { require.NoError(t, key.Close()) })
	return key, path
}

// pooled returns the assignment as a synthesizer, which first calls during.
func (c *circuit) pooled(during func(dst stages.Values)) stages.Source {
	return synthesizer{c.values, during}
}

// cloned returns the assignment in memory of its own.
func (c *circuit) cloned() stages.Values {
	return stages.Values{Witness: slices.Clone(c.values.Witness), A: slices.Clone(c.values.A), B: slices.Clone(c.values.B)}
}

type synthesizer struct {
	values stages.Values
	during func(dst stages.Values)
}

func (s synthesizer) Rows() int { return s.values.Rows() }

func (s synthesizer) Synthesize(_ context.Context, _ *groth16.ProvingKey, dst stages.Values) error {
	if s.during != nil {
		s.during(dst)
	}
	copy(dst.Witness, s.values.Witness)
	copy(dst.A, s.values.A)
	copy(dst.B, s.values.B)
	return nil
}
