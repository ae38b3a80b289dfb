package files

import (
	"cmp"
	"context"
	"sync"

	"github.com/provegraph/provegraph/stages/plonk"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/cache"
	"github.com/provegraph/provegraph/internal/gnark/gnarkfile"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnark/solve"
	"github.com/provegraph/provegraph/internal/gnark/solving"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/internal/schema"
)

// leastCached is the size of a constraint system's file below which it compiles in milliseconds.
const leastCached = 256 << 10

const parsing = "parse the system"

// compiled is what the cache has in place of a constraint system. Each matrix, or the table of PLONK, has an entry beside it.
type compiled struct {
	outline gnarkview.Outline
	program *solve.Program
	terms   int
}

// A circuit is a constraint system's file, compiled now or by an earlier process.
type circuit struct {
	solve.Circuit
	path  string
	entry cache.Entry

	whole   *gnarkview.System // nil unless the file has been parsed
	unsaved *compiled
	saving  sync.WaitGroup
}

// readCircuit uses the cache in dir, unless that is "".
func readCircuit(ctx context.Context, path, dir string) (*circuit, error) {
	if inputfile.IsStream(path) {
		dir = "" // a matrix that the cache lacks could not be derived later
	}
	return binfile.Read(path, "", func(data []byte) (*circuit, error) {
		c := &circuit{path: path}
		end := schema.Step(ctx, "look in the cache")
		if len(data) >= leastCached {
			c.entry = cache.Find(dir, "gnark", data)
		}
		known := cache.Load[compiled](c.entry)
		end()
		if known != nil {
			c.Circuit = solve.Circuit{System: known.outline.System(), Program: known.program, Terms: known.terms}
			return c, nil
		}
		return c, c.compile(ctx, data)
	})
}

// workingBytes is what the graph reserves for the solver of one proof.
func (c *circuit) workingBytes() int64 {
	return solving.Task{System: c.System, Program: c.Program}.WorkingBytes()
}

func (c *circuit) compile(ctx context.Context, data []byte) error {
	end := schema.Step(ctx, parsing)
	system, err := gnarkfile.ParseUnchecked(data)
	end()
	if err != nil {
		return err
	}
	defer schema.Step(ctx, "compile the system")()
	program, err := gnarkfile.Compile(system)
	if err != nil {
		return err
	}
	c.Circuit, c.whole = *solve.NewCircuit(system, program), &system
	if program.Unknown == "" {
		c.unsaved = &compiled{system.Outline(), program, c.Terms}
		c.System, c.Tile = c.unsaved.outline.System(), nil
	}
	return nil
}

// save starts to store what was compiled.
func (c *circuit) save() {
	if value := c.unsaved; value != nil {
		c.saving.Go(func() { cache.Store(c.entry, value) })
	}
	c.unsaved = nil
}

// withMatrices returns the circuit for loading a key. Its system is dropped
// once the matrices are there, since it is as large as all the rest.
func (c *circuit) withMatrices(ctx context.Context) *solve.Circuit {
	loading, whole := c.Circuit, c.takeWhole(ctx)
	loading.Tile = func(side int) (curve.Tile, error) {
		tile, err := derive(ctx, c, "matrix "+"ABC"[side:side+1], whole, func(s gnarkview.System) (*curve.Tile, error) { return new(solve.TileOf(s, side)), nil })
		return *cmp.Or(tile, new(curve.Tile)), err
	}
	return &loading
}

// table returns a sparse system's, and drops the system.
func (c *circuit) table(ctx context.Context) (*plonk.Circuit, error) {
	return derive(ctx, c, "the table", c.takeWhole(ctx), solve.TableOf)
}

// takeWhole returns a function that gives the whole system, for which the file may have to be parsed again.
func (c *circuit) takeWhole(ctx context.Context) func() (gnarkview.System, error) {
	whole := c.whole
	c.whole = nil
	return sync.OnceValues(func() (gnarkview.System, error) {
		if whole != nil {
			return *whole, nil
		}
		defer schema.Step(ctx, parsing)()
		return c.parseAgain()
	})
}

// derive returns something that is made from the whole system, and has an entry of that name beside the circuit's.
func derive[T any](ctx context.Context, c *circuit, name string, whole func() (gnarkview.System, error), from func(gnarkview.System) (*T, error)) (*T, error) {
	defer schema.Step(ctx, name)()
	entry := c.entry.Beside(name)
	if value := cache.Load[T](entry); value != nil {
		return value, nil
	}
	system, err := whole()
	if err != nil {
		return nil, err
	}
	value, err := from(system)
	if err == nil {
		c.saving.Go(func() { cache.Store(entry, value) })
	}
	return value, err
}

// parseAgain reads the system that has been checked, unless its file has changed.
func (c *circuit) parseAgain() (gnarkview.System, error) {
	return binfile.Read(c.path, "", func(data []byte) (gnarkview.System, error) {
		if !c.entry.IsOf(data) {
			return gnarkview.System{}, inputfile.ErrChanged
		}
		return gnarkfile.ParseUnchecked(data)
	})
}
