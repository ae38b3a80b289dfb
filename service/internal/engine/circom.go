package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/circom"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/keys"
	"github.com/provegraph/provegraph/stages"
	"github.com/provegraph/provegraph/stages/calculator"
)

// calculatorTime bounds a run of a calculator of either kind.
const calculatorTime = 10 * time.Minute

type circomKey struct {
	file *groth16.ProvingKey
	key  *pipelines.Key

	mu   sync.Mutex
	wasm *calculator.Calculator // nil until there is one
}

func loadCircom(ctx context.Context, g *graphs, key keys.Key) (loadedKey, error) {
	file, err := circom.OpenKey(key.Path(".zkey"))
	if err != nil {
		return nil, err
	}
	k := &circomKey{file: file}
	if k.key, err = g.plain.LoadProvingKey(ctx, file, nil); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	if key.Command == nil && key.Wasm != "" {
		_, _ = k.calculator(ctx, key.Wasm) // a bad one fails only the jobs that need it
	}
	return k, nil
}

// calculator compiles the key's .wasm, which may have come after the key, once.
func (k *circomKey) calculator(ctx context.Context, path string) (*calculator.Calculator, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.wasm != nil {
		return k.wasm, nil
	}
	c, err := calculator.Open(ctx, path, calculator.Options{Timeout: calculatorTime})
	if err != nil {
		return nil, blameKey(err)
	}
	if err := c.Check(k.file); err != nil {
		return nil, blameKey(errors.Join(err, c.Close()))
	}
	k.wasm = c
	return c, nil
}

func (k *circomKey) source(ctx context.Context, r Request) (stages.Source, error) {
	if !r.JSON {
		if file, ok := r.Input.(*os.File); ok {
			return stages.WitnessFile(file.Name()), nil // which is read in parallel
		}
		return witnessStream{r.Input}, nil
	}
	text, err := io.ReadAll(r.Input)
	if err != nil {
		return nil, err
	}
	if r.Key.Command != nil {
		return stages.ExecOptions{Command: r.Key.Command, Timeout: calculatorTime}.Source(text)
	}
	c, err := k.calculator(ctx, r.Key.Wasm)
	if err != nil {
		return nil, err
	}
	return c.ParseInput("", text)
}

func (k *circomKey) prove(ctx context.Context, g *graphs, r Request) (*api.Proof, error) {
	source, err := k.source(ctx, r)
	if err != nil {
		return nil, err
	}
	result, err := g.plain.Prove(ctx, k.key, source, pipelines.WithPriority(r.Priority))
	if e, ok := errors.AsType[*groth16.InputError](err); ok && r.JSON && r.Key.Command != nil && e.Path != "" && !errors.Is(err, inputfile.ErrChanged) {
		return nil, &KeyError{fmt.Errorf("the key's calculator, or its output: %w", e.Err)} // the input has no path
	} else if err != nil {
		return nil, err
	}
	var proof, public strings.Builder
	err = errors.Join(circom.WriteProof(&proof, result.Proof), circom.WritePublic(&public, result.Public))
	return &api.Proof{ProofJson: proof.String(), PublicJson: public.String(), Verified: result.Verified}, err
}

func (k *circomKey) hostBytes() int64 { return gpu.VectorBytes(k.file.Variables) + k.key.HostBytes() }

func (k *circomKey) close() error {
	err := errors.Join(k.key.Close(), k.file.Close())
	if k.wasm != nil {
		err = errors.Join(err, k.wasm.Close())
	}
	return err
}

// witnessStream is a .wtns that goes from the queue straight into pooled memory.
type witnessStream struct{ io.Reader }

func (witnessStream) Rows() int { return 0 }

func (s witnessStream) Synthesize(_ context.Context, key *groth16.ProvingKey, dst stages.Values) error {
	reader, err := circom.NewWitnessReader("", s.Reader)
	if err != nil {
		return err
	}
	if err := reader.Check(key); err != nil {
		return err
	}
	return reader.ReadValues(dst.Witness)
}
