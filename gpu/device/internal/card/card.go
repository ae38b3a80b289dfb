// Package card runs MSMs, transforms and sparse products on one CUDA card: it is the host
// side of the kernels. It is given its memory, and knows nothing of tokens.
package card

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/libcuda"
)

// Card is a context with the kernels that have been loaded into it.
type Card struct {
	Context *libcuda.Context
	Closers // unload the kernels and drop the context

	mu      sync.Mutex
	modules map[string]*libcuda.Module
	curves  map[curve.Curve]*Kernels
}

// Kernels are all the kernels that work on one curve.
type Kernels struct {
	curve curve.Curve

	scanBins, fillBins, countBuckets, scanBuckets, fillBuckets cuda.Kernel
	split, list, fetch                                         cuda.Kernel
	digits, shortRows, longRows, nttInverse, nttForward        cuda.Kernel
	shortTileRows, longTileRows, unpack                        cuda.Kernel
	combine, reverse, stack, products                          cuda.Kernel
	splitPacked, bitDigits                                     cuda.Kernel
	formula, gather, stretch, invert, recur                    cuda.Kernel
	groups                                                     [2]groupKernels

	bytesPerProduct atomic.Int64 // that the card's memory can move; zero until it is measured
	forcedRuns      int          // in tests, those of the affine kernel for every sorted MSM
}

type groupKernels struct {
	accumulate, merge, fold, collect, fromLogs, shift, normalize cuda.Kernel
	planSteps, accumulateAffine, mergeFew, flatten               cuda.Kernel
	scale, sumSegments, butterflies, twiddle, findOutsider       cuda.Kernel
	// wave is how many blocks of accumulate run at once, and affineWave of accumulate_affine.
	wave, affineWave int
}

// Block sizes, as in the kernel sources.
const (
	digitThreads  = 512
	sortThreads   = 512
	splitThreads  = 256
	groupThreads  = 128
	nttThreads    = 128
	matrixThreads = 128
	vectorThreads = 256
)

// Open starts a card, and checks that the kernels load on it.
func Open(driver *libcuda.Driver, ordinal int) (*Card, error) {
	context, err := driver.Open(ordinal)
	if err != nil {
		return nil, err
	}
	c := &Card{Context: context, Closers: Closers{context.Close}, modules: map[string]*libcuda.Module{}, curves: map[curve.Curve]*Kernels{}}
	if err := c.find("index", map[string]*cuda.Kernel{"list": new(cuda.Kernel)}); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Name returns the card's name as a device, such as "cuda:0".
func (c *Card) Name() string { return fmt.Sprintf("cuda:%d", c.Context.Info().Ordinal) }

// Kernels returns a curve's kernels, and loads them the first time.
func (c *Card) Kernels(on curve.Curve) (*Kernels, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if k := c.curves[on]; k != nil {
		return k, nil
	}
	k, prefix := &Kernels{curve: on}, strings.ReplaceAll(on.String(), "-", "")
	err := errors.Join(
		c.find("index", map[string]*cuda.Kernel{
			"scan_bins": &k.scanBins, "fill_bins": &k.fillBins, "count_buckets": &k.countBuckets,
			"scan_buckets": &k.scanBuckets, "fill_buckets": &k.fillBuckets,
			"split": &k.split, "list": &k.list, "fetch": &k.fetch, "split_packed": &k.splitPacked,
		}),
		c.find(prefix+"_fr", map[string]*cuda.Kernel{
			"digits": &k.digits, "bit_digits": &k.bitDigits, "short_rows": &k.shortRows, "long_rows": &k.longRows,
			"ntt_inverse": &k.nttInverse, "ntt_forward": &k.nttForward, "reverse": &k.reverse, "products": &k.products,
			"combine": &k.combine, "stack": &k.stack, "short_tile_rows": &k.shortTileRows, "long_tile_rows": &k.longTileRows, "unpack": &k.unpack,
			"formula": &k.formula, "gather": &k.gather, "stretch": &k.stretch, "invert": &k.invert, "recur": &k.recur,
		}),
		c.findGroup(prefix+"_g1", &k.groups[0]), c.findGroup(prefix+"_g2", &k.groups[1]))
	if err != nil {
		return nil, err
	}
	c.curves[on] = k
	return k, nil
}

func (k *Kernels) group(g curve.Group) *groupKernels { return &k.groups[g-curve.G1] }

func (c *Card) findGroup(unit string, g *groupKernels) error {
	err := c.find(unit, map[string]*cuda.Kernel{
		"accumulate": &g.accumulate, "merge": &g.merge, "fold": &g.fold, "collect": &g.collect,
		"from_logs": &g.fromLogs, "shift": &g.shift, "normalize": &g.normalize,
		"plan_steps": &g.planSteps, "accumulate_affine": &g.accumulateAffine, "merge_few": &g.mergeFew, "flatten": &g.flatten,
		"scale": &g.scale, "sum_segments": &g.sumSegments, "butterflies": &g.butterflies, "twiddle": &g.twiddle, "find_outsider": &g.findOutsider,
	})
	if err == nil {
		g.affineWave, err = c.Context.ResidentBlocks(g.accumulateAffine, groupThreads)
	}
	if err == nil {
		g.wave, err = c.Context.ResidentBlocks(g.accumulate, groupThreads)
	}
	return err
}

func (c *Card) find(unit string, kernels map[string]*cuda.Kernel) (err error) {
	module := c.modules[unit]
	if module == nil {
		if module, err = c.Context.LoadBuiltin(unit); err != nil {
			return err
		}
		c.modules[unit], c.Closers = module, append(c.Closers, module.Close)
	}
	for name, kernel := range kernels {
		if *kernel, err = module.Kernel(unit + "_" + name); err != nil {
			return err
		}
	}
	return nil
}

// u converts a kernel's argument.
func u[T int | int64 | cuda.Ptr](x T) uint64 { return uint64(x) }

func flag(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}
