package capi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stages"
	"github.com/provegraph/provegraph/tracing"
)

// ProofSize is room for any proof's JSON and its terminator: on BLS12-381 it has
// eight numbers of up to 115 digits. One on BN254 fits rapidsnark's 810 bytes.
const ProofSize = 1100

const (
	zkeyName    = "the zkey buffer"
	witnessName = "the witness buffer"
)

// KeySource is a .zkey, in a file or in memory.
type KeySource interface {
	open() (*groth16.ProvingKey, error)
	countPublic() (int, error)
}

// KeyFile is the path of a .zkey.
type KeyFile string

var errNoPath = badArgument("the zkey's path is null or empty")

func (f KeyFile) open() (*groth16.ProvingKey, error) {
	if f == "" {
		return nil, errNoPath
	}
	return circom.OpenKey(string(f))
}

func (f KeyFile) countPublic() (int, error) {
	if f == "" {
		return 0, errNoPath
	}
	return binfile.Read(string(f), "zkey", circom.CountPublic)
}

// KeyBuffer is a .zkey in memory, which must last as long as a prover made of it.
type KeyBuffer Input

func (b KeyBuffer) open() (*groth16.ProvingKey, error) {
	data, err := Input(b).bytes(zkeyName)
	if err != nil {
		return nil, err
	}
	key, err := circom.ParseKey(zkeyName, data)
	if err == nil {
		key.Backing = callersMapping{}
	}
	return key, err
}

// callersMapping has a backend read a key's buffer as warily as a mapped file,
// which it often is: rapidsnark's own command maps one. Its pages are left alone.
type callersMapping struct{}

func (callersMapping) Forget([]byte) {}
func (callersMapping) ForgetAll()    {}
func (callersMapping) Close() error  { return nil }

func (b KeyBuffer) countPublic() (int, error) {
	data, err := Input(b).bytes(zkeyName)
	if err != nil {
		return 0, err
	}
	count, err := circom.CountPublic(data)
	return count, binfile.Blame(zkeyName, err)
}

// PublicSize sets size to room for a key's public signals as JSON.
func PublicSize(source KeySource, size *uint64) error {
	if size == nil {
		return badArgument("the place for the size is null")
	}
	count, err := source.countPublic()
	if err == nil {
		*size = 82*uint64(count) + 4 // a signal has up to 77 digits
	}
	return err
}

// zkey is what rapidsnark calls a prover object.
type zkey struct {
	prover *pipelines.Prover
	mu     sync.RWMutex // read-held by each proof
	key    *gpu.Key     // nil once closed
}

func (z *zkey) close() error {
	z.mu.Lock()
	defer z.mu.Unlock()
	key := z.key
	z.key = nil
	return errors.Join(key.Close(), key.Groth16().Close())
}

// CreateProver loads a key.
func (l *Library) CreateProver(ctx context.Context, out *Handle, source KeySource) error {
	if out == nil {
		return badArgument("the place for the prover is null")
	}
	*out = 0
	file, err := source.open()
	if err != nil {
		return err
	}
	z := &zkey{}
	if z.prover, err = l.start(); err == nil {
		z.key, err = z.prover.Load(ctx, file, gpu.LoadOptions{})
	}
	if err != nil {
		return errors.Join(err, file.Close())
	}
	if warning := file.VerifyingKey.Warning(); warning != "" {
		slog.Warn("provegraph: " + warning)
	}
	*out = l.zkeys.add(z)
	return nil
}

// DestroyProver waits for a prover's proofs, and frees its key.
func (l *Library) DestroyProver(h Handle) error {
	if z := l.zkeys.take(h); z != nil {
		return z.close()
	}
	return nil
}

// ProveOnce loads a key, proves with it and frees it.
func (l *Library) ProveOnce(ctx context.Context, source KeySource, witness Input, proof, public Output) (err error) {
	var h Handle
	if err := l.CreateProver(ctx, &h, source); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.DestroyProver(h)) }()
	return l.ProveWitness(ctx, h, witness, proof, public)
}

// ProveWitness proves a .wtns in memory, and writes the two JSON texts.
func (l *Library) ProveWitness(ctx context.Context, h Handle, witness Input, proof, public Output) error {
	data, err := witness.bytes(witnessName)
	if err != nil {
		return err
	}
	if proof.null() || public.null() {
		return badArgument("a buffer or size for the proof or the public signals is null")
	}
	result, err := l.zkeys.get(h).prove(ctx, data)
	if err != nil {
		return err
	}
	var indented, proofText, publicText bytes.Buffer
	if err := errors.Join(circom.WriteProof(&indented, result.Proof), json.Compact(&proofText, indented.Bytes())); err != nil {
		return err
	}
	indented.Reset()
	if err := errors.Join(circom.WritePublic(&indented, result.Public), json.Compact(&publicText, indented.Bytes())); err != nil {
		return err
	}
	if needProof, needPublic := uint64(proofText.Len()+1), uint64(publicText.Len()+1); *proof.Size < needProof || *public.Size < needPublic {
		err := fmt.Errorf("%w: the proof needs %d bytes and has %d, and the public signals need %d and have %d",
			errShortBuffer, needProof, *proof.Size, needPublic, *public.Size)
		*proof.Size, *public.Size = needProof, needPublic
		return err
	}
	proof.write(proofText.Bytes())
	public.write(publicText.Bytes())
	return nil
}

func (z *zkey) prove(ctx context.Context, wtns []byte) (stages.Result, error) {
	if z != nil {
		z.mu.RLock()
		defer z.mu.RUnlock()
	}
	if z == nil || z.key == nil {
		return stages.Result{}, badArgument("the prover is null or has been destroyed")
	}
	reader, err := circom.NewWitnessReader(witnessName, bytes.NewReader(wtns))
	if err != nil {
		return stages.Result{}, err
	}
	if err := reader.Check(z.key.Groth16()); err != nil {
		if reader.Len() != z.key.Groth16().Variables {
			err = fmt.Errorf("%w: %w", errWitnessLength, err)
		}
		return stages.Result{}, err
	}
	return z.prover.Prove(tracing.WithParent(ctx), z.key, witnessBuffer{reader})
}

// witnessBuffer is a [stages.Synthesizer] of a .wtns whose header has been read.
type witnessBuffer struct{ reader *circom.WitnessReader }

func (witnessBuffer) Rows() int { return 0 }

func (w witnessBuffer) Synthesize(_ context.Context, _ *groth16.ProvingKey, dst stages.Values) error {
	return Guard(func() error { return w.reader.ReadValues(dst.Witness) })
}
