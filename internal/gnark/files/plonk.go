package files

import (
	"context"
	"errors"
	"fmt"
	"hash"
	"slices"
	"strings"

	"github.com/consensys/gnark/backend"
	gnarkplonk "github.com/consensys/gnark/backend/plonk"
	gnarkwitness "github.com/consensys/gnark/backend/witness"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/gnark/gnarkfile"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnark/plonkprover"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/internal/layout"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
)

// plonkKey is the [system] of a sparse constraint system.
type plonkKey struct {
	*key
	vk     plonkVerifier
	file   *gnarkview.PlonkKey
	pair   plonkprover.Pair
	loaded *plonkprover.Key
}

func (k *plonkKey) open(ctx context.Context) (err error) {
	if k.file, err = inputfile.AwaitOpen(ctx, func() (*gnarkview.PlonkKey, error) { return gnarkfile.OpenPlonkProvingKey(k.pkPath) }); err != nil {
		return err
	}
	if !k.file.Verifying.Equal(k.vk.PlonkVerifyingKey) {
		return binfile.Blame(k.vkPath, errors.New("the verifying key belongs to another proving key"))
	}
	k.file.Verifying = k.vk.PlonkVerifyingKey // so that the user's own file judges each proof
	table, err := k.circuit.table(ctx)
	if err != nil {
		return binfile.Blame(k.systemPath, err)
	}
	k.pair, err = plonkprover.NewPair(k.file, table)
	return binfile.Blame(k.pkPath, errors.Unwrap(err))
}

func (k *plonkKey) Load(ctx context.Context, g *family.Graphs, progress device.Progress) error {
	runner, err := plonkprover.RunnerOf(g)
	if err == nil {
		k.loaded, err = k.pair.Load(ctx, runner, progress)
	}
	return err
}

func (k *plonkKey) Status() family.Status {
	c, spec := k.pair.Circuit, k.pair.Spec
	spec.Vectors = slices.Clip(spec.Vectors)
	for i, commitment := range c.Commitments { // twice its points and its values
		spec.Vectors = append(spec.Vectors, device.VectorSpec{Name: fmt.Sprint("room for basis ", i), Len: 1 + 2*len(commitment.Rows)*(1+c.Curve.PointSize(curve.G1)/arith.ScalarSize)})
	}
	const fullMSMs = 7
	status := family.Status{
		Pipeline: plonkprover.Pipeline, Warning: k.vk.Warning(), OneProof: pipelines.WithOneJob(spec, layout.IsBrief(c.Curve, fullMSMs*c.Domain.Size())),
	}
	if k.loaded != nil {
		status.HostBytes, status.BatchSize = device.VectorBytes(1+c.Wires)+k.circuit.workingBytes()+k.loaded.Resident().HostBytes(), 1
	}
	return status
}

func (k *plonkKey) Close() (err error) {
	if k.loaded != nil {
		err = k.loaded.Close()
	}
	if k.file != nil {
		err = errors.Join(err, k.file.Close())
	}
	return err
}

func (k *plonkKey) options(hashToField string) ([]backend.ProverOption, error) {
	return plonkOptions(hashToField, k.vk.Curve,
		backend.WithProverHashToFieldFunction, backend.WithProverChallengeHashFunction, backend.WithProverKZGFoldingHashFunction)
}

// plonkOptions gives a prover or a verifier the hashes of one of [family.Layout.Hashes]. Solidity's
// verifier takes gnark's defaults, and one in a circuit takes its own hash for the challenges too.
func plonkOptions[Option any](name string, c curve.Curve, setters ...func(hash.Hash) Option) (options []Option, _ error) {
	switch {
	case name == "" || name == "default" || name == "solidity":
		setters = nil
	case !strings.HasPrefix(name, "recursion-"):
		setters = setters[:1]
	}
	for _, set := range setters {
		h, err := newHash(name, c)
		if err != nil {
			return nil, err
		}
		options = append(options, set(h))
	}
	return options, nil
}

func (k *plonkKey) prove(ctx context.Context, g *family.Graphs, priority stage.Priority, w gnarkwitness.Witness, options []backend.ProverOption) (proof, error) {
	runner, err := plonkprover.RunnerOf(g)
	if err != nil {
		return nil, err
	}
	return k.loaded.Prove(ctx, runner, priority, k.circuit.System, k.circuit.Program, w, options...)
}

// plonkVerifier is the [verifier] of PLONK.
type plonkVerifier struct{ gnarkview.PlonkVerifyingKey }

func (v plonkVerifier) facts() facts { return facts{v.Curve, v.Public, len(v.Rows), v.IsDevelopment()} }

func (v plonkVerifier) read(from proofSource) (facts, func(gnarkwitness.Witness, string) error, error) {
	p, err := readProof(from, gnarkfile.ReadPlonkProof, gnarkfile.ParsePlonkProof)
	return facts{curve: p.Curve, commitments: p.Commitments}, func(public gnarkwitness.Witness, hashToField string) error {
		options, err := plonkOptions(hashToField, v.Curve,
			backend.WithVerifierHashToFieldFunction, backend.WithVerifierChallengeHashFunction, backend.WithVerifierKZGFoldingHashFunction)
		if err != nil {
			return err
		}
		return gnarkplonk.Verify(p.Proof, v.Own, public, options...)
	}, err
}

func (v plonkVerifier) belongsTo(pkPath string) bool {
	pk, err := gnarkfile.OpenPlonkProvingKey(pkPath)
	return err == nil && pk.Close() == nil && pk.Verifying.Equal(v.PlonkVerifyingKey)
}
