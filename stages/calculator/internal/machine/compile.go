// Package machine runs circom's WebAssembly interface on wazero, within limits
// of time and memory.
package machine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/provegraph/provegraph/stages/calculator/internal/wasm"
)

// engine is a runtime with the calculator and its companions compiled.
type engine struct {
	cache              wazero.CompilationCache // may be nil
	runtime            wazero.Runtime
	calculator, copier wazero.CompiledModule
}

// compile tries the calculator's directory in the cache, and drops it if it is damaged.
func compile(ctx context.Context, code []byte, cacheDir string) (*engine, error) {
	if cacheDir != "" {
		if cache, err := wazero.NewCompilationCacheWithDir(cacheDir); err == nil {
			e, err := newEngine(ctx, code, cache)
			if err == nil || ctx.Err() != nil {
				return e, err
			}
			_ = os.RemoveAll(cacheDir) // at worst the next process fails over too
		}
	}
	return newEngine(ctx, code, nil)
}

func newEngine(ctx context.Context, code []byte, cache wazero.CompilationCache) (_ *engine, err error) {
	// Checking the context returns to Go in every loop. That is also what lets
	// the garbage collector stop the world without waiting for a calculation.
	config := wazero.NewRuntimeConfig().WithCloseOnContextDone(true).WithDebugInfoEnabled(false)
	if cache != nil {
		config = config.WithCompilationCache(cache)
	}
	e := &engine{cache: cache, runtime: wazero.NewRuntimeWithConfig(ctx, config)}
	defer func() {
		if err != nil {
			_ = e.close()
		}
	}()
	e.calculator, err = e.runtime.CompileModule(experimental.WithCompilationWorkers(ctx, runtime.GOMAXPROCS(0)), code)
	if err != nil {
		return nil, fmt.Errorf("it is damaged or cut short: %s", firstLine(err))
	}
	if err := checkInterface(e.calculator); err != nil {
		return nil, err
	}
	if e.copier, err = e.runtime.CompileModule(ctx, copierCode()); err != nil {
		return nil, err
	}
	return e, instantiateHost(ctx, e.runtime)
}

// signatures has the counts of parameters and results of what every circom 2 exports.
var signatures = map[string][2]int{
	"getVersion": {0, 1}, "getFieldNumLen32": {0, 1}, "getRawPrime": {0, 0}, "getWitnessSize": {0, 1}, "getInputSize": {0, 1},
	"getSharedRWMemoryStart": {0, 1}, "readSharedRWMemory": {1, 1}, "getMessageChar": {0, 1},
	"init": {1, 0}, "setInputSignal": {3, 0}, "getWitness": {1, 0},
}

func checkInterface(m wazero.CompiledModule) error {
	if imports(m, "error") {
		return errors.New("it is a calculator from circom 1, which is not supported: compile the circuit with circom 2, or prove from a witness that snarkjs calculated")
	}
	exports := m.ExportedFunctions()
	for name, want := range signatures {
		if f := exports[name]; f == nil || [2]int{len(f.ParamTypes()), len(f.ResultTypes())} != want {
			return wasm.ErrNoCalculator
		}
	}
	if m.ExportedMemories()["memory"] == nil {
		return wasm.ErrNoCalculator
	}
	return nil
}

func imports(m wazero.CompiledModule, hostFunction string) bool {
	return slices.ContainsFunc(m.ImportedFunctions(), func(f api.FunctionDefinition) bool {
		module, name, _ := f.Import()
		return module == hostModule && name == hostFunction
	})
}

func (e *engine) close() error {
	err := e.runtime.Close(context.Background())
	if e.cache != nil {
		err = errors.Join(err, e.cache.Close(context.Background()))
	}
	return err
}

// firstLine drops the stack trace from one of wazero's errors.
func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return strings.TrimPrefix(line, "wasm error: ")
}
