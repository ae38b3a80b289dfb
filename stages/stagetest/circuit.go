package stagetest

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"

	"go.opentelemetry.io/otel/trace/noop"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stages"
)

// A shape sizes a circuit whose row i says x·y = z of variables 3i+1 to 3i+3.
// The first few variables are public.
type shape struct {
	rows, public int
	// given says that the key has no matrices, as bellman's and gnark's have none,
	// so that a and b come with the witness.
	given bool
}

func (s shape) String() string {
	if s.given {
		return fmt.Sprintf("%d constraint(s) and a key without matrices", s.rows)
	}
	return fmt.Sprintf("%d constraint(s)", s.rows)
}

// The least circuit, one whose sizes are no powers of two, and one without matrices.
var shapes = []shape{{rows: 1, public: 0}, {rows: 21, public: 2}, {rows: 5, public: 1, given: true}}

// A circuit is a key, and cases with the results of the built-in graph on the CPU.
type circuit struct {
	key      *groth16.ProvingKey
	matrices []*curve.Matrix // those that were taken out of the key
	cases    []testCase      // the first has full-size values
}

type testCase struct {
	name     string
	values   stages.Values
	blinding groth16.Blinding
	want     stages.Result
}

func newCircuit(on curve.Curve, s shape) (*circuit, error) {
	system := &circom.ConstraintSystem{Curve: on, Variables: 1 + 3*s.rows, Public: s.public}
	for i, m := range []*curve.Matrix{&system.A, &system.B, &system.C} {
		m.Offsets = []uint32{0}
		for row := range s.rows {
			m.Offsets = append(m.Offsets, uint32(row+1))
			m.Columns = append(m.Columns, uint32(3*row+1+i))
			m.Values = append(m.Values, circom.Coefficient(on, curve.Scalar{1}))
		}
	}
	key, err := circom.Setup(system)
	if err != nil {
		return nil, err
	}

	c, random := &circuit{key: key}, rand.New(rand.NewPCG(1, 2))
	if s.given {
		c.matrices, key.MatrixA, key.MatrixB = []*curve.Matrix{key.MatrixA, key.MatrixB}, nil, nil
	}
	full := func() *big.Int {
		return curve.Scalar{random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64()}.Big()
	}
	add := func(name string, draw func() *big.Int) {
		witness := []curve.Scalar{{1}}
		for range s.rows {
			x, y := draw(), draw()
			witness = append(witness, on.ScalarFromBig(x), on.ScalarFromBig(y), on.ScalarFromBig(new(big.Int).Mul(x, y)))
		}
		c.cases = append(c.cases, testCase{name: name, values: c.assign(witness), blinding: groth16.NewBlinding(on)})
	}
	add("full-size values", full)
	add("zeros", func() *big.Int { return new(big.Int) })
	add("zeros, ones and r-1", func() *big.Int { return big.NewInt(random.Int64N(3) - 1) })
	add("a mixture", func() *big.Int { return []*big.Int{big.NewInt(0), big.NewInt(1), full()}[random.IntN(3)] })
	return c, nil
}

// proveReference keeps B1 if the graph under test does, since that decides the blinding's formula.
func (c *circuit) proveReference(ctx context.Context, plan gpu.Plan) (err error) {
	prover, err := pipelines.Open(pipelines.Config{Device: "cpu"}, pipelines.WithTracerProvider(noop.NewTracerProvider()))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, prover.Close()) }()
	key, err := prover.Load(ctx, c.key, gpu.LoadOptions{Off: plan.Off})
	for i := 0; err == nil && i < len(c.cases); i++ {
		k := &c.cases[i]
		k.want, err = prover.Prove(ctx, key, k.values, pipelines.WithBlinding(k.blinding))
	}
	return err
}

// wrongCase breaks the last product of the first case.
func (c *circuit) wrongCase() testCase {
	k := c.cases[0]
	witness := slices.Clone(k.values.Witness)
	witness[len(witness)-1][0] ^= 1
	k.values = c.assign(witness)
	return k
}

// assign adds a and b to a witness if the key cannot give them.
func (c *circuit) assign(witness []curve.Scalar) stages.Values {
	var sides [2][]curve.Scalar
	for i, m := range c.matrices {
		sides[i] = make([]curve.Scalar, m.Rows())
		arith.ID(c.key.Curve).Fr().MatrixVector(sides[i], m.Offsets, m.Columns, m.Values, witness)
	}
	return stages.Values{Witness: witness, A: sides[0], B: sides[1]}
}

// pooled is an assignment that is written into the graph's own memory.
type pooled struct{ values stages.Values }

func (p pooled) Rows() int { return p.values.Rows() }

func (p pooled) Synthesize(_ context.Context, _ *groth16.ProvingKey, dst stages.Values) error {
	copy(dst.Witness, p.values.Witness)
	copy(dst.A, p.values.A)
	copy(dst.B, p.values.B)
	return nil
}
