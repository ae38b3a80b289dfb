package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/atomicfile"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/pipelines"
)

// setupVRAM is ample, since points are computed a batch at a time.
const setupVRAM = 2 * pipelines.GiB

func (a *app) setupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "setup circuit.r1cs circuit.zkey verification_key.json",
		Short: "Make a key for development, or with a .ptau start a circuit's ceremony",
		Long: `Make a proving key and its verification key, for development only.

This one process draws all of the key's secrets, and whoever knows them can
forge proofs. A key for production comes from a ceremony with many parties.

With snarkjs's arguments, circuit.r1cs powers.ptau circuit.zkey, it is the same as
zkey new, which starts such a ceremony.`,
		Args: usageArgs,
	}
	addForce(cmd)
	return withSettings(cmd, func(ctx context.Context, config pipelines.Config, args []string) error {
		if isCeremony(ctx, args[1]) {
			return a.takeStep(ctx, cmd, config, "", newKey, args)
		}
		if at := slices.IndexFunc(args, func(path string) bool { return isCeremony(ctx, path) }); at >= 0 {
			return badInput(fmt.Errorf("%s is %s, which goes second: setup circuit.r1cs powers.ptau circuit.zkey", args[at], inputfile.Ceremony))
		}
		outputs := []output{{args[1], developmentKeyKind}, {args[2], sameKey("the verification key of the .zkey that is replaced", verifyingKeyOf(args[1]))}}
		if err := a.checkOutputs(ctx, outputs, args[0]); err != nil {
			return err
		}
		return a.setup(ctx, config, args[0], args[1], args[2])
	})
}

func isCeremony(ctx context.Context, path string) bool {
	return strings.EqualFold(filepath.Ext(path), ".ptau") || described(inputfile.Ceremony).matches(ctx, path)
}

// verifyingKeyOf returns that of a development key, or nil for any other path.
func verifyingKeyOf(path string) *groth16.VerifyingKey {
	if !hasContents(path) || !circom.IsDevelopmentKey(path) {
		return nil
	}
	key, err := circom.OpenKey(path)
	if err != nil {
		return nil
	}
	_ = key.Close() // it was only read
	return key.VerifyingKey
}

func (a *app) setup(ctx context.Context, config pipelines.Config, circuitPath, keyPath, verifyingKeyPath string) error {
	key, err := inputfile.AwaitOpen(ctx, func() (*groth16.ProvingKey, error) {
		circuit, err := circom.ReadR1CS(circuitPath)
		if err != nil {
			return nil, err
		}
		key, err := circom.Setup(circuit)
		if err != nil {
			return nil, &groth16.InputError{Path: circuitPath, Err: err}
		}
		return key, nil
	})
	if err != nil {
		return err
	}
	err = a.writeKey(ctx, config, key,
		atomicfile.File{Path: keyPath, Write: func(w io.Writer) error { return circom.WriteKey(w, key) }},
		atomicfile.File{Path: verifyingKeyPath, Write: func(w io.Writer) error { return circom.WriteVerifyingKey(w, key.VerifyingKey) }})
	if err == nil {
		a.warnOfKey(key.VerifyingKey.Warning())
	}
	return err
}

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
