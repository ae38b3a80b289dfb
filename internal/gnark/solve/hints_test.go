package solve

import (
	"errors"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/consensys/gnark"
	"github.com/consensys/gnark-crypto/ecc/bn254"
	"github.com/consensys/gnark/constraint/solver"
	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/frontend/cs/r1cs"
	"github.com/consensys/gnark/std/algebra/emulated/sw_bn254"
	"github.com/consensys/gnark/std/algebra/emulated/sw_emulated"
	"github.com/consensys/gnark/std/math/emulated"
	"github.com/consensys/gnark/std/math/uints"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnarktest"
)

// everyHint calls each hint that has a fast form.
type everyHint gnarktest.Square

func emulate[F emulated.FieldParams](api frontend.API, x frontend.Variable) error {
	f, err := emulated.NewField[F](api)
	if err != nil {
		return err
	}
	a := f.FromBits(api.ToBinary(x)[:60]...)
	b := f.Sub(f.Mul(a, a), f.One())
	c := f.Mul(b, f.Mul(b, b))
	f.AssertIsEqual(f.Eval([][]*emulated.Element[F]{{c, b}, {c, c}, {b}}, []int{3, 1, 2}), f.Add(f.MulConst(f.Mul(c, b), big.NewInt(3)), f.Add(f.Mul(c, c), f.Add(b, b))))
	return nil
}

func (c *everyHint) Define(api frontend.API) error {
	words, err := uints.New[uints.U32](api)
	if err != nil {
		return err
	}
	x, y := words.ValueOf(c.X), words.ValueOf(c.Y)
	api.IsZero(api.Sub(c.X, c.Y))
	words.Add(words.Lrot(words.Xor(x, y), 5), words.And(x, y), words.Or(x, y))
	if err := emulate[emulated.Secp256k1Fp](api, c.Y); err != nil {
		return err
	}
	if fastHints[splitScalarHint] != nil {
		points, errPoints := sw_emulated.New[emulated.Secp256k1Fp, emulated.Secp256k1Fr](api, sw_emulated.GetSecp256k1Params())
		scalars, errScalars := emulated.NewField[emulated.Secp256k1Fr](api)
		if err := errors.Join(errPoints, errScalars); err != nil {
			return err
		}
		s := scalars.FromBits(api.ToBinary(c.Y)[:64]...)
		for range 5 {
			s = scalars.Mul(s, s)
		}
		points.ScalarMul(points.ScalarMulBase(s), s)
	}
	if err := askForResidues(api); err != nil {
		return err
	}
	return emulate[emulated.BLS12381Fp](api, c.Y)
}

// askForResidues calls the hint of a pairing check, without the million constraints that use it.
func askForResidues(api frontend.API) error {
	f, err := emulated.NewField[sw_bn254.BaseField](api)
	if err != nil {
		return err
	}
	hints := sw_bn254.GetHints()
	hint := hints[slices.IndexFunc(hints, func(h solver.Hint) bool { return solver.GetHintName(h) == pairingHint })]
	for _, pairs := range map[uint64][]int64{14: {2}, 16: {1, 2, 3}}[gnark.Version.Minor] {
		var inG1, inG2 []*emulated.Element[sw_bn254.BaseField]
		for i := range pairs {
			p, q := new(bn254.G1Affine).ScalarMultiplicationBase(big.NewInt(5-10*i)), new(bn254.G2Affine).ScalarMultiplicationBase(big.NewInt(7))
			inG1 = append(inG1, f.NewElement(p.X), f.NewElement(p.Y))
			inG2 = append(inG2, f.NewElement(q.X.A0), f.NewElement(q.X.A1), f.NewElement(q.Y.A0), f.NewElement(q.Y.A1))
		}
		if _, err := f.NewHint(hint, 18, append(inG1, inG2...)...); err != nil {
			return err
		}
	}
	return nil
}

type hintCall struct {
	in      []scalar
	outputs int
}

// recordCalls returns what gnark's gadgets give each hint.
func recordCalls(t *testing.T, c curve.Curve) (*worker, map[string][]hintCall, map[string]solver.Hint) {
	cs, err := frontend.Compile(c.Modulus(), r1cs.NewBuilder, new(everyHint))
	require.NoError(t, err)
	system, err := gnarkview.SystemOf(cs)
	require.NoError(t, err)
	program, err := Compile(system)
	require.NoError(t, err)
	config, err := solver.NewConfig(solver.WithNbTasks(1))
	require.NoError(t, err)
	calls, originals := map[string][]hintCall{}, map[string]solver.Hint{}
	for id, name := range system.MHintsDependencies {
		if originals[name] = config.HintFunctions[id]; fastHints[name] != nil {
			config.HintFunctions[id] = func(field *big.Int, in, out []*big.Int) error {
				call := hintCall{outputs: len(out)}
				for _, v := range in {
					call.in = append(call.in, c.ScalarFromBig(v))
				}
				calls[name] = append(calls[name], call)
				return originals[name](field, in, out)
			}
		}
	}
	_, inputs, err := gnarkview.Witness(gnarktest.Setup{Curve: c}.Witness(t, gnarktest.Root(54321)))
	require.NoError(t, err)
	job := Job{Config: config, Inputs: inputs, Wires: make([]scalar, program.wires)}
	job.Commit = func([]scalar) (scalar, error) { return scalar{1, 2, 3, 4}, nil }
	_, err = program.Run(t.Context(), job)
	require.NoError(t, err)
	return &worker{run: &run{Program: program, Job: job, field: newField(arith.ID(c).Fr()), ctx: t.Context()}}, calls, originals
}

// spoil replaces some of a hint's inputs with random and edge values.
func spoil(random *rand.Rand, in []scalar, r scalar) []scalar {
	in = slices.Clone(in)
	for range 1 + random.IntN(4) {
		i, bit := random.IntN(len(in)), uint(random.IntN(250))
		if random.IntN(4) == 0 {
			i = random.IntN(min(len(in), 8))
		}
		power, noise := new(limb).Lsh(&limb{1}, bit), limb{random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64()}
		in[i] = []scalar{
			{}, {1}, {1<<64 - 1}, {random.Uint64()}, {random.Uint64N(256)}, {in[i][0] + 1}, {r[0] - 1, r[1], r[2], r[3]}, in[random.IntN(len(in))],
			scalar(*power), scalar(*new(limb).SubUint64(power, 1)), scalar(*noise.Rsh(&noise, 256-bit)),
		}[random.IntN(11)]
	}
	return in
}

func TestFastHintsEqualTheOriginals(t *testing.T) {
	require.NotEmpty(t, fastHints, "this version of gnark has none")
	for _, c := range curve.All() {
		w, calls, originals := recordCalls(t, c)
		for name, fast := range fastHints {
			t.Run(c.String()+" "+name, func(t *testing.T) {
				require.NotEmpty(t, calls[name])
				random, taken := rand.New(rand.NewPCG(1, 2)), 0
				compare := func(in []scalar, outputs int) bool {
					got, want := slices.Repeat([]scalar{{9, 9}}, outputs), make([]scalar, outputs)
					if !fast(w, slices.Clone(in), got) {
						return false
					}
					w.Settle()
					require.NoError(t, w.callOriginal(originals[name], in, want), "%v", in[:min(len(in), 60)])
					require.Equal(t, want, got, "%v", in[:min(len(in), 60)])
					return true
				}
				for _, call := range calls[name] {
					require.True(t, compare(call.in, call.outputs), "a gadget's call is left to the original")
				}
				for work := 0; work < 300_000; {
					call := calls[name][random.IntN(len(calls[name]))]
					if work += 50 + min(len(call.in), 5000); compare(spoil(random, call.in, w.field.r), call.outputs) {
						if taken++; name == splitScalarHint || name == pairingHint {
							work += 4000 // the original takes tens of milliseconds
						}
					}
				}
				require.Positive(t, taken)
			})
		}
	}
}
