package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/hostmem"
	"github.com/provegraph/provegraph/stages/calculator/internal/printer"
	"github.com/provegraph/provegraph/stages/calculator/internal/signals"
)

// instance is a calculator with memory of its own, for one goroutine at a time.
// After a call has failed the others do nothing, so a caller checks err once.
type instance struct {
	program   *Program
	module    api.Module
	memory    reservation
	functions map[string]api.Function
	shared    uint32 // the address at which values are exchanged
	err       error

	frames  Trail // of a failed assertion
	printer *printer.Printer
}

// reservation is the most memory that an instance may grow to. It lies outside
// Go's heap, costs nothing until touched, and goes back to the system at once.
type reservation []byte

func (r reservation) Allocate(_, _ uint64) experimental.LinearMemory { return r }

func (r reservation) Reallocate(size uint64) []byte {
	if size > uint64(len(r)) {
		return nil
	}
	return r[:size:size]
}

// Free does nothing, since a cancellation may call it with the calculator still
// on the stack.
func (reservation) Free() {}

func (p *Program) instantiate(ctx context.Context, to *printer.Printer) (*instance, error) {
	memory, err := hostmem.Reserve(p.config.Memory)
	if err != nil {
		return nil, ResourceError{fmt.Errorf("the calculator: %w", err)}
	}
	in := &instance{program: p, printer: to, memory: reservation(memory), functions: map[string]api.Function{}}
	in.module, err = in.start(experimental.WithMemoryAllocator(ctx, in.memory), p.engine.calculator)
	if err == nil {
		in.shared = in.call(ctx, "getSharedRWMemoryStart")
	}
	if err = cmp.Or(err, in.err); err != nil {
		in.close()
		return nil, err
	}
	return in, nil
}

func (in *instance) start(ctx context.Context, code wazero.CompiledModule) (api.Module, error) {
	module, err := in.program.engine.runtime.InstantiateModule(ctx, code, wazero.NewModuleConfig().WithName("").WithStartFunctions())
	if err != nil {
		return nil, cmp.Or[error](context.Cause(ctx), Fault{fmt.Errorf("the calculator cannot start: %s", firstLine(err))})
	}
	return module, nil
}

func (in *instance) close() {
	if in.module != nil {
		_ = in.module.Close(context.Background()) // it holds no files
	}
	_ = hostmem.Unmap(in.memory)
	in.memory = nil
}

// call calls one of the calculator's exports, and returns its result, if any.
func (in *instance) call(ctx context.Context, name string, args ...uint64) uint32 {
	f := in.functions[name]
	if f == nil {
		f = in.module.ExportedFunction(name)
		in.functions[name] = f
	}
	return in.invoke(ctx, f, args...)
}

func (in *instance) invoke(ctx context.Context, f api.Function, args ...uint64) uint32 {
	if in.err != nil {
		return 0
	}
	results, err := f.Call(context.WithValue(ctx, instanceKey{}, in), args...)
	if err != nil {
		in.err = cmp.Or[error](in.err, context.Cause(ctx), Fault{fmt.Errorf("the calculator failed: %s", firstLine(err))})
	}
	if len(results) == 0 {
		return 0
	}
	return uint32(results[0])
}

func (in *instance) sharedBytes() []byte {
	b, ok := in.module.Memory().Read(in.shared, scalarSize)
	if !ok {
		in.err = cmp.Or[error](in.err, Fault{errors.New("the calculator is damaged: it points outside its memory")})
	}
	return b
}

func (in *instance) sharedValue() curve.Scalar {
	var value [1]curve.Scalar
	copy(arith.Bytes(value[:]), in.sharedBytes())
	return value[0]
}

func (in *instance) setSharedValue(value curve.Scalar) {
	copy(in.sharedBytes(), arith.Bytes([]curve.Scalar{value}))
}

func (in *instance) copyWitness(ctx context.Context, dst []curve.Scalar) error {
	if in.err != nil {
		return in.err
	}
	copier, err := in.start(experimental.WithImportResolver(ctx, func(string) api.Module { return in.module }), in.program.engine.copier)
	if err != nil {
		return err
	}
	defer func() { _ = copier.Close(ctx) }()
	copyRun := copier.ExportedFunction("copy")
	page, _ := copier.Memory().Read(0, pageSize)
	defer clear(page) // which is on Go's heap
	for first := 0; first < len(dst) && in.err == nil; first += copierBatch {
		end := min(first+copierBatch, len(dst))
		in.invoke(ctx, copyRun, uint64(first), uint64(end))
		copy(arith.Bytes(dst[first:end]), page)
	}
	return in.err
}

// tableOfSizes serves the first releases of circom 2.0, which cannot be asked
// for a signal's size and let a list that is too long spill into the next
// signal. Their table of hashes and positions follows the shared value.
func (in *instance) tableOfSizes(inputs int) (signals.Table, error) {
	const offset, entries, entrySize = 40, 256, 12
	memory, _ := in.module.Memory().Read(in.shared+offset, entries*entrySize)
	table, _, err := signals.ReadTable(memory, false, inputs)
	return table, err
}
