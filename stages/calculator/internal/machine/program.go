package machine

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"sync"
	"time"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/units"
	"github.com/provegraph/provegraph/stages/calculator/internal/signals"
)

const (
	pageSize   = 1 << 16
	scalarSize = arith.ScalarSize
	maxMemory  = 1 << 32
	minGrowth  = 64 << 20
)

// Config is calculator.Options with a timeout that is set.
type Config struct {
	Timeout  time.Duration
	Memory   int64
	CacheDir string
	Log      io.Writer
}

// Program is a compiled calculator. It is safe for concurrent use.
type Program struct {
	Curve             groth16.Curve
	Variables, Inputs int
	Memory            int64 // of one instance, at most

	config  Config
	logging sync.Mutex

	life   sync.RWMutex
	engine *engine // nil once closed

	asking sync.Mutex
	probe  *instance      // says what size a signal has, and never calculates
	sizes  map[uint64]int // of the signals found so far, by hash
}

// Compile compiles a calculator and asks it about its circuit. It may change code.
func Compile(ctx context.Context, code []byte, config Config) (*Program, error) {
	code, err := vet(code)
	if err != nil {
		return nil, err
	}
	e, err := compile(ctx, code, config.CacheDir)
	if err != nil {
		return nil, err
	}
	p := &Program{config: config, engine: e, sizes: map[uint64]int{}}
	if err := p.describe(ctx); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (p *Program) describe(ctx context.Context) (err error) {
	initial := int64(p.engine.calculator.ExportedMemories()["memory"].Min()) * pageSize
	if p.Memory = p.config.Memory; p.Memory == 0 {
		p.Memory = initial + max(initial/4, minGrowth)
	}
	if p.Memory = min(p.Memory, maxMemory); p.Memory < initial {
		return ResourceError{fmt.Errorf("the calculator needs at least %s, and its memory limit is %s", units.Bytes(initial), units.Bytes(p.Memory))}
	}
	ctx, cancel := p.limit(ctx)
	defer cancel()
	if p.probe, err = p.instantiate(ctx); err != nil {
		return err
	}
	in := p.probe
	version, words := in.call(ctx, "getVersion"), in.call(ctx, "getFieldNumLen32")
	p.Variables, p.Inputs = int(in.call(ctx, "getWitnessSize")), int(in.call(ctx, "getInputSize"))
	in.call(ctx, "getRawPrime")
	prime := in.sharedValue().Big()
	for _, c := range curve.All() {
		if words == scalarSize/4 && prime.Cmp(c.Modulus()) == 0 {
			p.Curve = c
		}
	}
	switch {
	case in.err != nil:
		return in.err
	case version != 2:
		return fmt.Errorf("it is a calculator from circom %d, and only circom 2 is supported", version)
	case p.Curve == 0:
		return errors.New("its field is that of neither bn254 nor bls12-381: compile the circuit with --prime bn128 or bls12381")
	case p.Variables < 1 || p.Inputs < 0 || int64(max(p.Variables, p.Inputs)) > initial/scalarSize:
		return errors.New("it is damaged: it claims more signals than its memory holds")
	case in.module.ExportedFunction("getInputSignalSize") == nil:
		p.sizes, err = in.tableOfSizes(p.Inputs)
	}
	return err
}

// limit starts the clock.
func (p *Program) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, p.config.Timeout,
		ResourceError{fmt.Errorf("the calculator was stopped at its time limit of %v", p.config.Timeout)})
}

// SignalSize returns how many values an input signal has, or 0 if there is none
// of that name.
func (p *Program) SignalSize(name string) (int, error) {
	p.life.RLock()
	defer p.life.RUnlock()
	if p.engine == nil {
		return 0, ErrClosed
	}
	p.asking.Lock()
	defer p.asking.Unlock()
	h := hash(name)
	if size, known := p.sizes[h]; known || p.probe.module.ExportedFunction("getInputSignalSize") == nil {
		return size, nil
	}
	ctx, cancel := p.limit(context.Background())
	defer cancel()
	size := int(int32(p.probe.call(ctx, "getInputSignalSize", h>>32, uint64(uint32(h)))))
	if size <= 0 {
		return 0, p.probe.err
	}
	p.sizes[h] = size
	return size, nil
}

// hash is all that a calculator keeps of a signal's name.
func hash(name string) uint64 {
	h := fnv.New64a()
	_, _ = io.WriteString(h, name) // it cannot fail
	return h.Sum64()
}

// Run calculates the witness of a complete input, in an instance of its own.
func (p *Program) Run(ctx context.Context, input []signals.Signal, dst []groth16.Scalar) error {
	p.life.RLock()
	defer p.life.RUnlock()
	switch {
	case p.engine == nil:
		return ErrClosed
	case len(dst) != p.Variables:
		return fmt.Errorf("cannot calculate %d witness values into room for %d", p.Variables, len(dst))
	}
	ctx, cancel := p.limit(ctx)
	defer cancel()
	in, err := p.instantiate(ctx)
	if err != nil {
		return err
	}
	defer in.close()

	in.call(ctx, "init", 0)
	for _, signal := range input {
		h := hash(signal.Name)
		for i, value := range signal.Values {
			in.setSharedValue(value)
			in.call(ctx, "setInputSignal", h>>32, uint64(uint32(h)), uint64(i)) // the last one runs the circuit
		}
	}
	if err := in.copyWitness(ctx, dst); err != nil {
		return err
	}
	r := arith.ID(p.Curve).Fr().Modulus()
	for i := range dst {
		if !dst[i].Less(r) {
			return Fault{fmt.Errorf("the calculator is damaged: its value %d is outside the field", i)}
		}
	}
	return nil
}

// Close waits for the runs under way. It may be called again.
func (p *Program) Close() error {
	p.life.Lock()
	defer p.life.Unlock()
	e := p.engine
	if e == nil {
		return nil
	}
	if p.engine = nil; p.probe != nil {
		p.probe.close()
	}
	return e.close()
}
