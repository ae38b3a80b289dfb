package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16/bellman"
	"github.com/provegraph/provegraph/internal/atomicfile"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/filecoin"
	"github.com/provegraph/provegraph/internal/filecoin/sector"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stage"
)

// filecoinKey is a key on the device that has made its first proof. It has a graph of its
// own, as a WinningPoSt's has in the service.
type filecoinKey struct {
	*filecoin.Key
	graphs          *family.Graphs
	loaded          *gpu.Key
	loadTime, first time.Duration
}

func (b *filecoinBench) openKey(c sector.Circuit) (*filecoin.Key, error) {
	if b.report.Params == "" {
		return filecoin.DevelopmentKey(c, "bench"), nil
	}
	path, err := filecoin.KeyPath(c, b.report.Params, ".params")
	if err != nil {
		return nil, err
	}
	return filecoin.OpenKey(c, path)
}

func (b *filecoinBench) load(ctx context.Context, c sector.Circuit) (_ *filecoinKey, err error) {
	debug.FreeOSMemory()
	start, key := time.Now(), new(filecoinKey)
	if key.Key, err = b.openKey(c); err != nil {
		return nil, err
	}
	b.report.Warn(key.Warning())
	var options []pipelines.Option
	if b.report.Unprepared {
		options = append(options, pipelines.WithExpectedProofs(1))
	}
	if key.graphs, err = b.start(options...); err != nil {
		return nil, errors.Join(err, key.Close())
	}
	if key.loaded, err = key.Load(ctx, key.graphs.Prover, b.Progress); err != nil {
		return nil, errors.Join(err, key.graphs.Close(), key.Close())
	}
	key.loadTime = time.Since(start)

	requests, err := examples(c, 0, 1)
	start = time.Now()
	if err == nil {
		err = b.prove(ctx, key, requests[0], stage.Normal)
	}
	key.first = time.Since(start)
	if err == nil && b.report.Params == "" {
		err = b.keepVerifyingKey(ctx, key.Key)
	}
	if err != nil {
		return nil, errors.Join(err, key.close())
	}
	return key, nil
}

func (k *filecoinKey) close() error {
	return errors.Join(k.graphs.Close(), k.loaded.Close(), k.Close())
}

// example is a request as it crosses the network.
type example struct {
	seed uint64
	wire []byte
}

func examples(c sector.Circuit, firstSeed uint64, n int) ([]example, error) {
	list := make([]example, n)
	for i := range list {
		seed := firstSeed + uint64(i)
		wire, err := filecoin.Example(c, seed).Encode()
		if err != nil {
			return nil, err
		}
		list[i] = example{seed, wire}
	}
	return list, nil
}

func (b *filecoinBench) prove(ctx context.Context, key *filecoinKey, e example, priority stage.Priority) error {
	request, err := filecoin.DecodeRequest(e.wire)
	if err != nil {
		return err
	}
	proof, verified, err := key.Prove(ctx, key.graphs.Prover, key.loaded, request, pipelines.WithPriority(priority))
	if err := checked(verified, err); err != nil {
		return err
	}
	name := fmt.Sprintf("%v-%d.bin", key.Circuit(), e.seed)
	earlier, _ := os.ReadFile(filepath.Join(b.report.Out, name))
	_, notAProof := bellman.ParseProofs(earlier)
	return b.keep(ctx, name, proof, notAProof == nil)
}

// keepVerifyingKey replaces no file, since that could be one of the network's keys.
func (b *filecoinBench) keepVerifyingKey(ctx context.Context, key *filecoin.Key) error {
	var vk bytes.Buffer
	name := key.Circuit().KeyName() + ".vk"
	if err := bellman.WriteVerifyingKey(&vk, key.Groth16()); err != nil {
		return err
	}
	if earlier, _ := os.ReadFile(filepath.Join(b.report.Out, name)); bytes.Equal(earlier, vk.Bytes()) {
		return nil
	}
	return b.keep(ctx, name, vk.Bytes(), false)
}

// keep writes a file into the output directory, if there is one.
func (b *filecoinBench) keep(ctx context.Context, name string, data []byte, replace bool) error {
	if b.report.Out == "" {
		return nil
	}
	file := atomicfile.Bytes(filepath.Join(b.report.Out, name), data)
	file.New = !replace
	return atomicfile.Write(ctx, file)
}
