package pipelines

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/internal/layout"
	"github.com/provegraph/provegraph/internal/libcuda"
)

// LoadKey opens a circom .zkey and calls [Prover.Load]. The file is mapped,
// so if it is cut or rewritten before the key is closed, proofs may fail with a
// [*groth16.InputError] that says so. Renaming another file over it is safe.
//
// It logs a warning for a development key.
func (p *Prover) LoadKey(ctx context.Context, path string) (*gpu.Key, error) {
	file, err := inputfile.AwaitOpen(ctx, func() (*groth16.ProvingKey, error) { return circom.OpenKey(path) })
	if err != nil {
		return nil, err
	}
	key, err := p.Load(ctx, file, gpu.LoadOptions{})
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	if warning := file.VerifyingKey.Warning(); warning != "" {
		cmp.Or(p.runner.options.logger, slog.Default()).Warn(warning, "key", path)
	}
	return key, key.Resident().Own(file)
}

// Load puts a key of any family on the device, with a plan that suits the graph. The caller keeps the
// key open for as long as the result is in use. Every prover on the same backend can use the result,
// if its graph allows that plan. A key that fails [groth16.VerifyingKey.CheckSound] is refused.
func (p *Prover) Load(ctx context.Context, key *groth16.ProvingKey, o gpu.LoadOptions) (_ *gpu.Key, err error) {
	if key == nil {
		return nil, errors.New("the key is nil")
	}
	if err := key.VerifyingKey.CheckSound(); err != nil {
		return nil, &groth16.InputError{Path: keyPath(key), Err: err}
	}
	ctx, end := p.traceLoad(ctx, key)
	defer func() { end(err) }()
	o.Proofs, o.Logger = cmp.Or(o.Proofs, p.runner.options.proofs), cmp.Or(o.Logger, p.runner.options.logger)
	loaded, err := gpu.Load(ctx, p.Backend(), key, withObstacles(o, key, p.obstacles))
	if err != nil {
		return nil, blameKeyFile(key, err)
	}
	if err := checkForm(p.runner.topology, loaded.Plan().Form); err != nil {
		return nil, errors.Join(err, loaded.Close())
	}
	return loaded, nil
}

// ExpectedProofs returns about how many proofs each key will make, or zero if that is unknown.
func (p *Prover) ExpectedProofs() int { return p.runner.options.proofs }

func withObstacles(o gpu.LoadOptions, key *groth16.ProvingKey, obstacles gpu.Reasons) gpu.LoadOptions {
	o.Off, o.Path = gpu.Plan{Off: o.Off}.Without(obstacles).Off, cmp.Or(o.Path, keyPath(key))
	return o
}

// planOf returns a key's plan in this graph, which may form no batches although the key allows them.
func (p *Prover) planOf(key *gpu.Key) gpu.Plan { return key.Plan().Without(p.noBatches) }

// PlansLike reports whether both provers' graphs allow the same plans, so that a key need not be loaded again for the other.
func (p *Prover) PlansLike(other *Prover) bool {
	return maps.EqualFunc(p.obstacles, other.obstacles, func(_, _ string) bool { return true })
}

// checkPlan refuses a key that was loaded for a graph of other stages.
func (p *Prover) checkPlan(key *gpu.Key) error {
	switch {
	case key == nil:
		return errors.New("the key is nil")
	case key.Backend() != p.Backend():
		return errors.New("the key is loaded on another prover's backend")
	}
	for path, reason := range p.obstacles {
		if key.Plan().Takes(path) {
			return fmt.Errorf("the key was loaded for another graph, and its plan has %v: load it again, because %s", path, reason)
		}
	}
	return checkForm(p.runner.topology, key.Plan().Form)
}

// PlanOf returns the plan that a key would have under the configuration, if a [Prover] loaded it with those
// options. It starts no device, and takes the settings' word for a card unless they leave that to "auto".
func (c Config) PlanOf(ctx context.Context, key *groth16.ProvingKey, o gpu.LoadOptions) (gpu.Plan, error) {
	c, err := c.For(defaultPipeline)
	if err != nil {
		return gpu.Plan{}, err
	}
	topology, err := c.Topology(nil)
	if err != nil {
		return gpu.Plan{}, err
	}
	plan, err := gpu.PlanOf(ctx, key, libcuda.ExpectsCard(c.Device, c.Driver), withObstacles(o, key, obstaclesOf(topology)))
	if err != nil {
		return gpu.Plan{}, err
	}
	if limit := int64(c.Resources.VRAM); limit > 0 && plan.Takes(gpu.Batches) {
		if needs, err := layout.FootprintOf(key); err == nil && limit < needs.VRAM {
			plan = plan.Without(gpu.Reasons{gpu.Batches: "resources.vram has no room for all of the key"})
		}
	}
	return plan.Without(batchObstacle(c, topology)), checkForm(topology, plan.Form)
}
