// Package files is the key family of gnark's files. A key is a proving key, a
// constraint system and a verifying key, and an input is a full witness.
//
// It is apart from package gnark because importing it registers the hints of gnark's
// standard library, which a constraint system from a file may need.
package files

import (
	"context"
	"io"
	"sync"

	"github.com/consensys/gnark/backend"
	gnarkwitness "github.com/consensys/gnark/backend/witness"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/cache"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/gnark/gnarkfile"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/stage"
)

// Family implements [family.Family]. The zero value is usable.
type Family struct {
	// Raw writes proofs uncompressed, as gnark's WriteRawTo does.
	Raw bool
}

// Layout implements [family.Family].
func (Family) Layout() family.Layout {
	return family.Layout{
		Extensions: []string{".pk", ".r1cs", ".vk"}, Hashes: gnarkfile.HashNames(), PublicSize: publicSize,
		IsDevelopment: func(paths []string) bool { return IsDevelopmentKey(paths[2], "") },
	}
}

// publicSize is that of a Groth16 verifying key, whose point for each public value is no smaller than the value. PLONK's counts them.
func publicSize(paths []string) int64 {
	if vk, err := gnarkfile.ReadPlonkVerifyingKey(paths[2]); err == nil {
		return witnessHeader + int64(vk.Public)*arith.ScalarSize
	}
	stamp, _ := inputfile.Identify(paths[2])
	return stamp.Size
}

// Key implements [family.Family].
func (f Family) Key(paths ...string) family.Key {
	return &key{Family: f, pkPath: paths[0], systemPath: paths[1], vkPath: paths[2]}
}

// key is what both proof systems share. The constraint system says which one the files are for.
type key struct {
	Family
	pkPath, systemPath, vkPath string

	once    sync.Once // for what is enough to read a witness
	circuit *circuit
	own     system
	err     error

	opened bool
}

// A system is the part of a key that depends on its proof system. It starts with only the verifying key.
type system interface {
	open(ctx context.Context) error
	Load(ctx context.Context, g *family.Graphs, progress device.Progress) error
	Status() family.Status
	Close() error
	// options returns gnark's for one of [family.Layout.Hashes].
	options(hashToField string) ([]backend.ProverOption, error)
	prove(ctx context.Context, g *family.Graphs, priority stage.Priority, w gnarkwitness.Witness, options []backend.ProverOption) (proof, error)
}

type proof interface {
	io.WriterTo
	WriteRawTo(w io.Writer) (int64, error)
}

// readCircuit reads all of the key but the proving key.
func (k *key) readCircuit(ctx context.Context) (*circuit, error) {
	return inputfile.Await(ctx, func() (*circuit, error) {
		k.once.Do(func() {
			// The constraint system comes first, since it alone names its curve, its proof system and its version.
			if k.circuit, k.err = readCircuit(ctx, k.systemPath, cache.Dir()); k.err == nil {
				k.own, k.err = k.readVerifyingKey()
			}
		})
		return k.circuit, k.err
	})
}

func (k *key) readVerifyingKey() (system, error) {
	if k.circuit.System.IsSparse() {
		vk, err := gnarkfile.ReadPlonkVerifyingKey(k.vkPath)
		return &plonkKey{key: k, vk: plonkVerifier{vk}}, err
	}
	vk, err := gnarkfile.ReadVerifyingKey(k.vkPath)
	return &groth16Key{key: k, vk: newGroth16Verifier(vk)}, err
}

// Open checks the proving key against the other two files. Its lists of points are checked as they load.
func (k *key) Open(ctx context.Context) error {
	c, err := k.readCircuit(ctx)
	if err != nil {
		return err
	}
	k.opened = true
	if err = k.own.open(ctx); err == nil {
		c.save()
	}
	return err
}

func (*key) Compile(context.Context, family.Calculator) error { return nil }

func (k *key) Load(ctx context.Context, g *family.Graphs, progress device.Progress) error {
	return k.own.Load(ctx, g, progress)
}

func (k *key) Status() family.Status { return k.own.Status() }

// Close waits for what is on its way into the cache.
func (k *key) Close() error {
	if !k.opened {
		return nil
	}
	defer k.circuit.saving.Wait()
	return k.own.Close()
}
