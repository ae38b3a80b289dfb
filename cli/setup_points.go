package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/atomicfile"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/pipelines"
)

// setupVRAM is ample, since points are computed a batch at a time.
const setupVRAM = 2 * pipelines.GiB

// writeKey writes the files of a new key, whose points the device computes as they are read.
func (a *app) writeKey(ctx context.Context, config pipelines.Config, key *groth16.ProvingKey, files ...atomicfile.File) error {
	return a.writePoints(ctx, config, key.Curve, func(wrap pointWrapper) int64 { return binfile.WrapPoints(key, wrap) }, files...)
}

type pointWrapper = func(curve.Group, curve.PointSource) curve.PointSource

// writePoints is writeKey for a key of any type, whose sources wrapAll replaces.
func (a *app) writePoints(ctx context.Context, config pipelines.Config, c curve.Curve, wrapAll func(pointWrapper) int64, files ...atomicfile.File) error {
	r := config.Resources
	backend, err := device.Open(device.Options{
		Device: config.Device, Driver: config.Driver, VRAM: int64(cmp.Or(r.VRAM, setupVRAM+r.VRAMMargin)), VRAMMargin: int64(r.VRAMMargin),
	})
	if err != nil {
		return err
	}
	defer func() { _ = backend.Close() }()
	a.say("computing the key on %v", backend)

	report, done := a.progress("computing the key")
	defer done()
	work := &pointWork{ctx: ctx, report: report}
	work.total = wrapAll(func(g curve.Group, source curve.PointSource) curve.PointSource {
		return watchedPoints{backend.Accelerate(c, g, source), work}
	})
	return atomicfile.Write(ctx, files...)
}

// pointWork follows the points of a key as one goroutine writes them.
type pointWork struct {
	ctx         context.Context
	report      device.Progress
	done, total int64
}

// watchedPoints reports each batch, and stops between two when interrupted.
type watchedPoints struct {
	curve.PointSource
	work *pointWork
}

func (p watchedPoints) ReadPoints(dst []byte, first int) error {
	err := p.PointSource.ReadPoints(dst, first)
	p.work.done += int64(len(dst))
	p.work.report(p.work.done, p.work.total)
	return errors.Join(err, p.work.ctx.Err())
}
