package files

import (
	"context"
	"errors"

	"github.com/consensys/gnark/backend"
	gnarkgroth16 "github.com/consensys/gnark/backend/groth16"
	gnarkwitness "github.com/consensys/gnark/backend/witness"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gnark"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/gnark/gnarkfile"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnark/solve"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
)

// groth16Key is the [system] of an R1CS.
type groth16Key struct {
	*key
	common family.Groth16
	vk     groth16Verifier
	pk     *gnarkview.FileKey
	loaded *gnark.Key
}

func (k *groth16Key) open(ctx context.Context) (err error) {
	if k.pk, err = inputfile.AwaitOpen(ctx, func() (*gnarkview.FileKey, error) { return gnarkfile.OpenProvingKey(k.pkPath) }); err != nil {
		return err
	}
	key, err := k.pk.Key.Groth16(k.circuit.System.Shape())
	if err != nil {
		return binfile.Blame(k.pkPath, err)
	}
	return k.common.Opened(k.pkPath, key, binfile.Blame(k.vkPath, gnarkview.CheckPair(key, len(k.pk.Key.Bases), k.vk.own)))
}

func (k *groth16Key) Load(ctx context.Context, g *family.Graphs, progress device.Progress) (err error) {
	prover := gnark.Prover{Prover: g.Prover}
	if k.loaded, err = prover.LoadKey(ctx, k.circuit.withMatrices(ctx), k.pk, gpu.LoadOptions{Path: k.pkPath, Progress: progress}); err == nil {
		k.common.Loaded = k.loaded.Loaded()
	}
	return err
}

// Status also counts the solver's own memory.
func (k *groth16Key) Status() family.Status {
	status := k.common.Status()
	status.Warning, status.OneProof = k.vk.Warning(), pipelines.WithOneShot(k.common.Proving, k.moreVRAM()...)
	if k.common.Loaded != nil {
		status.HostBytes += k.circuit.workingBytes()
	}
	return status
}

// moreVRAM bounds what one proof needs that the open key lacks: each basis with its values, and the matrices of a prepared key.
func (k *groth16Key) moreVRAM() (sizes []int64) {
	if solve.IsPrepared(k.pkPath) {
		sizes = append(sizes, 8*int64(k.circuit.Terms+k.circuit.System.NbConstraints))
	}
	for _, b := range k.pk.Key.Bases {
		sizes = append(sizes, 2*(int64(b.Commit.Len()*k.common.Proving.Curve.PointSize(curve.G1))+device.VectorBytes(b.Commit.Len())))
	}
	return sizes
}

func (k *groth16Key) Close() error {
	err := k.common.Close()
	if k.pk == nil {
		return err
	}
	return errors.Join(err, k.pk.Close())
}

func (k *groth16Key) options(hashToField string) ([]backend.ProverOption, error) {
	h, err := newHash(hashToField, k.circuit.System.Curve)
	return []backend.ProverOption{gnark.WithVerifyingKey(k.vk.own), backend.WithProverHashToFieldFunction(h)}, err
}

func (k *groth16Key) prove(ctx context.Context, g *family.Graphs, priority stage.Priority, w gnarkwitness.Witness, options []backend.ProverOption) (proof, error) {
	return (&gnark.Prover{Prover: g.Prover}).ProveAt(ctx, priority, k.loaded, w, options...)
}

// groth16Verifier is the [verifier] of Groth16: a key as a view, and in gnark's own type.
type groth16Verifier struct {
	*gnarkview.VerifyingKey
	own gnarkgroth16.VerifyingKey
}

func newGroth16Verifier(vk gnarkgroth16.VerifyingKey) groth16Verifier {
	view, _ := gnarkview.VerifyingKeyOf(vk) // which the reader has called
	return groth16Verifier{&view, vk}
}

func (v groth16Verifier) facts() facts { return facts{v.Curve, v.Public, v.Commitments, v.Development} }

func (v groth16Verifier) read(from proofSource) (facts, func(gnarkwitness.Witness, string) error, error) {
	p, err := readProof(from, gnarkfile.ReadProof, gnarkfile.ParseProof)
	if err != nil {
		return facts{}, nil, err
	}
	return facts{curve: gnarkview.CurveOf(p.CurveID()), commitments: gnarkview.Commitments(p)}, func(public gnarkwitness.Witness, hashToField string) error {
		h, err := newHash(hashToField, v.Curve)
		if err != nil {
			return err
		}
		return gnarkgroth16.Verify(p, v.own, public, backend.WithVerifierHashToFieldFunction(h))
	}, nil
}

func (v groth16Verifier) belongsTo(pkPath string) bool {
	pk, err := gnarkfile.OpenProvingKey(pkPath)
	return err == nil && pk.Close() == nil && pk.Key.Points.Delta2 == v.Delta2
}
