package stagetest

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"go.opentelemetry.io/otel/trace/noop"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stages"
	"github.com/provegraph/provegraph/stages/plonk"
)

type plonkRunner = pipelines.Runner[plonk.Job, plonk.Result]

// A chain sizes a circuit for PLONK, whose wire 0 is public. Row i > 0 says that wire i + 1 is the product of the two before it.
// With a commitment, row 1 commits to wire 1 instead, and row 2 makes wire 3 its hash.
type chain struct {
	logSize, rows int
	commits       bool
}

func (c chain) String() string { return fmt.Sprintf("%d rows", c.rows) }

// The least circuit, and one with padding.
var chains = []chain{{logSize: 1, rows: 2}, {logSize: 5, rows: 21, commits: true}}

func (t *trial) checkPlonk(ctx context.Context, config pipelines.Config, options ...pipelines.Option) error {
	reference, err := pipelines.NewRunner[plonk.Job, plonk.Result](pipelines.Config{Device: "cpu"}, pipelines.WithTracerProvider(noop.NewTracerProvider()))
	if err != nil {
		return err
	}
	defer func() { _ = reference.Close() }()
	runner, err := pipelines.NewRunner[plonk.Job, plonk.Result](config, options...)
	if err != nil {
		return err
	}
	t.stats = runner.Stats
	return checkEach(ctx, t, runner, chains, func(on curve.Curve, c chain) (subject, error) { return c.load(ctx, on, runner, reference) })
}

func (c chain) circuit(on curve.Curve) *plonk.Circuit {
	const zero, one, minusOne, ql, qm, qo = 0, 1, 2, 0, 2, 3
	fr, n, generator := arith.ID(on).Fr(), 1<<c.logSize, map[curve.Curve]uint64{curve.BN254: 5, curve.BLS12381: 7}[on]
	root, _ := fr.RootOfUnity(generator, c.logSize)
	t := &plonk.Circuit{
		Curve: on, Domain: curve.Domain{LogSize: c.logSize, Root: fr.FromMontgomery(root), Shift: curve.Scalar{generator}}, Wires: c.rows + 1, Public: 1, Rows: c.rows,
		Coefficients: []curve.Scalar{zero: {}, one: {1}, minusOne: fr.Sub(curve.Scalar{}, curve.Scalar{1})},
	}
	for _, columns := range [][][]uint32{t.Cells[:], t.Selectors[:]} {
		for j := range columns {
			columns[j] = make([]uint32, n)
		}
	}
	for i := range uint32(c.rows) {
		if i == 0 || c.commits && i <= 2 {
			t.Cells[0][i], t.Selectors[ql][i] = []uint32{0, 1, 3}[i], minusOne
			continue
		}
		t.Cells[0][i], t.Cells[1][i], t.Cells[2][i], t.Selectors[qm][i], t.Selectors[qo][i] = i-1, i, i+1, one, minusOne
	}
	if c.commits {
		t.Commitments = []plonk.Commitment{{Rows: []uint32{1}, Row: 2}}
	}
	return t
}

// chainWitness is a [plonk.Solver] that starts from the first two wires.
type chainWitness struct {
	chain
	fr     arith.Field
	inputs [2]curve.Scalar
	wrong  bool
}

func (chainWitness) WorkingBytes() int64 { return 0 }

func (w chainWitness) Solve(_ context.Context, dst []curve.Scalar, commit func(int, []curve.Scalar) (curve.Scalar, error)) (err error) {
	wires := append(dst[:0], curve.Scalar{1}, w.inputs[0], w.inputs[1])[1:len(dst)]
	for i := 2; i < len(wires) && err == nil; i++ {
		wires[i] = w.fr.Mul(wires[i-2], w.fr.ToMontgomery(wires[i-1]))
		if w.commits && i == 3 {
			wires[i], err = commit(0, wires[1:2])
		}
	}
	if w.wrong {
		wires[len(wires)-1] = w.fr.Random()
	}
	return err
}

// A plonkCase is a job without its key and hashes, with the proof of the built-in graph on the CPU.
type plonkCase struct {
	witness  chainWitness
	blinding plonk.Blinding
	want     *plonk.Proof
}

// job takes the reference's proof for the only valid one. Before there is one, it takes any.
func (k plonkCase) job(key *plonk.Key) plonk.Job {
	return plonk.Job{
		Key: key, Public: []curve.Scalar{k.witness.inputs[0]}, Solver: k.witness, Blinding: k.blinding,
		ChallengeHash: sha256.New(), FoldingHash: sha256.New(), CommitmentHash: sha256.New(),
		Verify: func(p plonk.Proof) error {
			if k.want != nil && !reflect.DeepEqual(p, *k.want) {
				return fmt.Errorf("the proof differs from the reference, as it would if %w", stages.ErrUnsatisfied)
			}
			return nil
		},
	}
}

func (c chain) load(ctx context.Context, on curve.Curve, runner, reference *plonkRunner) (subject, error) {
	fr, circuit := arith.ID(on).Fr(), c.circuit(on)
	pk, err := plonk.DevelopmentKey(circuit)
	if err != nil {
		return subject{}, err
	}
	spec, err := pk.Spec(circuit)
	if err != nil {
		return subject{}, err
	}
	key, errKey := pk.Load(ctx, runner.Device(), circuit, spec, runner.TracerProvider(), nil)
	plain, errPlain := pk.Load(ctx, reference.Device(), circuit, spec, reference.TracerProvider(), nil)
	if err := errors.Join(errKey, errPlain); err != nil {
		return subject{}, err
	}
	for _, set := range spec.Points { // as for Groth16, what a key keeps is no leak of a stage's
		if _, err := key.Resident().Points(set.Name); err != nil {
			return subject{}, err
		}
	}
	var cases []plonkCase
	for i, inputs := range [][2]curve.Scalar{{fr.Random(), fr.Random()}, {}, {{1}, {1}}} {
		k := plonkCase{witness: chainWitness{chain: c, fr: fr, inputs: inputs}, blinding: key.NewBlinding(i%2 == 0)}
		result, err := reference.Submit(ctx, k.job(plain))
		if err != nil {
			return subject{}, err
		}
		k.want = &result.Proof
		cases = append(cases, k)
	}
	wrong := cases[0]
	wrong.witness.wrong = true
	return subject{
		all:   func() job { return plonkJob(runner, key, cases...) },
		first: func() job { return plonkJob(runner, key, cases[0]) },
		wrong: func() job { return plonkJob(runner, key, wrong) },
	}, nil
}

func plonkJob(runner *plonkRunner, key *plonk.Key, cases ...plonkCase) (j job) {
	var jobs []plonk.Job
	for _, k := range cases {
		b := k.blinding
		jobs, j.secrets = append(jobs, k.job(key)), slices.Concat(j.secrets, k.witness.inputs[1:], b.LRO[0][:], b.LRO[1][:], b.LRO[2][:], b.Z[:], b.Quotient[:])
		for _, masks := range b.Commitments {
			j.secrets = append(j.secrets, masks[:]...)
		}
	}
	var results []plonk.Result
	j.prove = func(ctx context.Context) (err error) {
		results, err = runner.SubmitAll(ctx, jobs)
		return err
	}
	j.match = func() error {
		if !slices.EqualFunc(results, cases, func(r plonk.Result, k plonkCase) bool { return reflect.DeepEqual(r.Proof, *k.want) }) {
			return errors.New("a result differs from the reference")
		}
		return nil
	}
	j.intact = func() error {
		if !slices.EqualFunc(jobs, cases, func(j plonk.Job, k plonkCase) bool { return j.Public[0] == k.witness.inputs[0] }) {
			return errors.New("the job's public values were changed")
		}
		return nil
	}
	return j
}
