// Package files is the key family of gnark's files. A key is a proving key, a
// constraint system and a verifying key, and an input is a full witness.
//
// It is apart from package gnark because importing it registers the hints of gnark's
// standard library, which a constraint system from a file may need.
package files

import (
	"context"
	"errors"
	"sync"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gnark"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/cache"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/gnark/gnarkfile"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnark/solve"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/pipelines"
)

// Family implements [family.Family]. The zero value is usable.
type Family struct {
	// Raw writes proofs uncompressed, as gnark's WriteRawTo does.
	Raw bool
}

// Layout implements [family.Family].
func (Family) Layout() family.Layout {
	return family.Layout{Extensions: []string{".pk", ".r1cs", ".vk"}, Hashes: gnarkfile.HashNames(), PublicSize: publicSize}
}

// publicSize is that of the verifying key, whose point for each public value is no smaller than the value.
func publicSize(paths []string) int64 {
	stamp, _ := inputfile.Identify(paths[2])
	return stamp.Size
}

// Key implements [family.Family].
func (f Family) Key(paths ...string) family.Key {
	return &key{Family: f, pkPath: paths[0], systemPath: paths[1], vkPath: paths[2]}
}

type key struct {
	Family
	family.Groth16
	pkPath, systemPath, vkPath string

	once    sync.Once // for what is enough to read a witness
	circuit *circuit
	vk      verifier
	err     error

	pk     *gnarkview.FileKey
	loaded *gnark.Key
}

// readCircuit reads all of the key but the proving key.
func (k *key) readCircuit(ctx context.Context) (*circuit, error) {
	return inputfile.Await(ctx, func() (*circuit, error) {
		k.once.Do(func() {
			// The constraint system comes first, since it alone names its curve, its proof system and its version.
			if k.circuit, k.err = readCircuit(ctx, k.systemPath, cache.Dir()); k.err == nil {
				k.vk, k.err = readVerifyingKey(k.vkPath)
			}
		})
		return k.circuit, k.err
	})
}

// Open checks the proving key against the other two files. Its lists of points are checked as they load.
func (k *key) Open(ctx context.Context) error {
	c, err := k.readCircuit(ctx)
	if err == nil {
		k.pk, err = inputfile.AwaitOpen(ctx, func() (*gnarkview.FileKey, error) { return gnarkfile.OpenProvingKey(k.pkPath) })
	}
	if err != nil {
		return err
	}
	c.save()
	key, err := k.pk.Key.Groth16(c.System.Shape())
	if err != nil {
		return binfile.Blame(k.pkPath, err)
	}
	return k.Opened(k.pkPath, key, binfile.Blame(k.vkPath, gnarkview.CheckPair(key, len(k.pk.Key.Bases), k.vk.own)))
}

func (k *key) Load(ctx context.Context, g *family.Graphs, progress device.Progress) (err error) {
	prover := gnark.Prover{Prover: g.Prover}
	if k.loaded, err = prover.LoadKey(ctx, k.circuit.withMatrices(ctx), k.pk, gpu.LoadOptions{Path: k.pkPath, Progress: progress}); err == nil {
		k.Loaded = k.loaded.Loaded()
	}
	return err
}

// Status also counts the solver's own memory. gnark's solver has copies of the wires, a and b, with c.
func (k *key) Status() family.Status {
	status, c := k.Groth16.Status(), k.circuit
	status.Warning, status.OneProof = k.vk.Warning(), pipelines.WithOneShot(k.Proving, k.moreVRAM()...)
	switch {
	case k.Loaded == nil:
	case c.Program.Unknown == "":
		status.HostBytes += c.Program.WorkingBytes()
	default:
		status.HostBytes += device.VectorBytes(k.Proving.Variables) + 3*device.VectorBytes(c.System.NbConstraints)
	}
	return status
}

// moreVRAM bounds what one proof needs that the open key lacks: each basis with its values, and the matrices of a prepared key.
func (k *key) moreVRAM() (sizes []int64) {
	if solve.IsPrepared(k.pkPath) {
		sizes = append(sizes, 8*int64(k.circuit.Terms+k.circuit.System.NbConstraints))
	}
	for _, b := range k.pk.Key.Bases {
		sizes = append(sizes, 2*(int64(b.Commit.Len()*k.Proving.Curve.PointSize(curve.G1))+device.VectorBytes(b.Commit.Len())))
	}
	return sizes
}

// Close waits for what is on its way into the cache.
func (k *key) Close() error {
	err := k.Groth16.Close()
	if k.pk == nil {
		return err
	}
	k.circuit.saving.Wait()
	return errors.Join(err, k.pk.Close())
}
