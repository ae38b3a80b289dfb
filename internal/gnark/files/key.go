// Package files is the key family of gnark's files. A key is a proving key, a
// constraint system and a verifying key, and an input is a full witness.
//
// It is apart from package gnark because importing it registers the hints of gnark's
// standard library, which a constraint system from a file may need.
package files

import (
	"context"
	"sync"

	gnarkgroth16 "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/constraint"

	"github.com/provegraph/provegraph/gnark"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/gnark/gnarkfile"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnark/solve"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// Family implements [family.Family]. The zero value is usable.
type Family struct {
	// Raw writes proofs uncompressed, as gnark's WriteRawTo does.
	Raw bool
}

// Layout implements [family.Family].
func (Family) Layout() family.Layout {
	return family.Layout{Extensions: []string{".pk", ".r1cs", ".vk"}, Hashes: gnarkfile.HashNames()}
}

// Key implements [family.Family].
func (f Family) Key(paths ...string) family.Key {
	k := &key{Family: f, pkPath: paths[0], systemPath: paths[1], vkPath: paths[2]}
	k.circuit = sync.OnceValues(k.readCircuit)
	return k
}

type key struct {
	Family
	family.Groth16
	pkPath, systemPath, vkPath string

	circuit func() (*circuit, error)
	pk      gnarkgroth16.ProvingKey
	view    gnarkview.Key
	loaded  *gnark.Key
}

// circuit is all of a key but the proving key, and is enough to read a witness.
type circuit struct {
	r1cs   constraint.ConstraintSystem
	system gnarkview.System
	vk     verifier
}

func (k *key) readCircuit() (_ *circuit, err error) {
	c := new(circuit)
	// The constraint system comes first, since it alone names its curve, its proof system and its version.
	if c.r1cs, c.system, err = readSystem(k.systemPath); err == nil {
		c.vk, err = readVerifyingKey(k.vkPath)
	}
	return c, err
}

// readKey checks the proving key against the other two files.
func (k *key) readKey() (*groth16.ProvingKey, error) {
	c, err := k.circuit()
	if err == nil {
		k.pk, k.view, err = readProvingKey(k.pkPath)
	}
	if err != nil {
		return nil, err
	}
	key, err := k.view.Groth16(c.system.Shape())
	if err != nil {
		return nil, binfile.Blame(k.pkPath, err)
	}
	return key, binfile.Blame(k.vkPath, gnarkview.CheckPair(key, len(k.view.Bases), c.vk.own))
}

func (k *key) Open(ctx context.Context) error {
	key, err := inputfile.Await(ctx, k.readKey)
	return k.Opened(k.pkPath, key, err)
}

func (k *key) Load(ctx context.Context, g *family.Graphs, progress device.Progress) (err error) {
	c, _ := k.circuit() // which Open has read
	prover := gnark.Prover{Prover: g.Prover}
	if k.loaded, err = prover.LoadKey(ctx, c.r1cs, k.pk, gpu.LoadOptions{Path: k.pkPath, Progress: progress}); err == nil {
		k.Loaded = k.loaded.Loaded()
	}
	return err
}

// Status also counts the solver's own memory. gnark's solver has copies of the wires, a and b, with c.
func (k *key) Status() family.Status {
	status := k.Groth16.Status()
	c, _ := k.circuit() // which Open has read
	status.Warning = c.vk.Warning()
	if k.Loaded == nil {
		return status
	}
	if program, err := solve.For(c.system); err == nil && program.Unknown == "" {
		status.HostBytes += program.WorkingBytes()
	} else {
		status.HostBytes += device.VectorBytes(k.Proving.Variables) + 3*device.VectorBytes(c.system.Shape().Rows)
	}
	return status
}
