package plonk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"go.opentelemetry.io/otel/trace"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/blame"
	"github.com/provegraph/provegraph/internal/commit"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// A ProvingKey is what a set-up has made for a circuit.
type ProvingKey struct {
	// Powers has τⁱ for i below n+3, and Lagrange has the domain's Lagrange basis at τ. Both are in G1.
	Powers, Lagrange curve.PointSource
	// Fixed has the commitments to S1, S2, S3, Ql, Qr, Qm, Qo, Qk and each Qcp.
	Fixed []curve.Point
	// G2 is a generator of G2, and that times τ. Only a verifier needs it.
	G2 [2]curve.Point
	// Backing, unless it is nil, is what the points come from. The key's owner closes it.
	Backing io.Closer
}

// The names in a key's spec.
const (
	lagrange, powers = "lagrange", "powers"
	wires, z         = "wires", "z"
	front, back      = "front", "back"
)

var lro, parts = [3]string{"l", "r", "o"}, [3]string{"h1", "h2", "h3"}

func piName(i int) string           { return fmt.Sprint("pi ", i) }
func fixedName(i int) string        { return fmt.Sprint("fixed ", i) }
func cosetName(i, coset int) string { return fmt.Sprint("fixed ", i, " on coset ", coset) }

// excess is how many coefficients a blinded polynomial may have beyond n.
const excess = 3

// Spec describes the key and a circuit that it suits to a device. It finds the permutation, which takes a pass over all the cells.
func (pk *ProvingKey) Spec(c *Circuit) (device.Spec, error) {
	if err := c.check(); err != nil {
		return device.Spec{}, &groth16.InputError{Err: err}
	}
	n := c.Domain.Size()
	if pk.Lagrange.Len() != n || pk.Powers.Len() != n+excess || len(pk.Fixed) != c.fixedCount() {
		return device.Spec{}, &groth16.InputError{Err: fmt.Errorf("the key is for another circuit: it has %d rows and %d commitments, not %d and %d",
			pk.Lagrange.Len(), len(pk.Fixed)-qcp, n, len(c.Commitments))}
	}
	spec := device.Spec{Curve: c.Curve, Domains: []curve.Domain{c.Domain}, Tables: c.fixedTables(), Backing: pk.Backing}
	// The powers come last because their streaming hides best, and their vector first because they gain most from multiples.
	spec.Points = []device.PointSet{
		{Name: lagrange, Group: curve.G1, Source: pk.Lagrange, Vector: z},
		{Name: powers, Group: curve.G1, Source: pk.Powers, Vector: parts[0]},
	}
	names := append(append(parts[:], lro[:]...), z)
	for i := range c.Commitments {
		names = append(names, piName(i))
	}
	for _, name := range names {
		spec.Vectors = append(spec.Vectors, device.VectorSpec{Name: name, Len: n + excess})
	}
	spec.Vectors = append(spec.Vectors,
		device.VectorSpec{Name: wires, Len: max(1+c.Wires, n+excess)},
		device.VectorSpec{Name: front, Len: 3 * (n + excess), Use: device.Temporary},
		device.VectorSpec{Name: back, Len: 3 * (n + excess), Use: device.Temporary})
	for j, name := range lro {
		spec.Tables = append(spec.Tables, device.Table{Name: name, Indices: c.Cells[j]})
	}
	// Coefficients come first, since each serves several steps.
	for i := range c.fixedCount() {
		spec.Derived = append(spec.Derived, device.VectorSpec{Name: fixedName(i), Len: n})
	}
	for i := range c.fixedCount() {
		for coset := 1; coset <= cosets && i != qk; coset++ {
			spec.Derived = append(spec.Derived, device.VectorSpec{Name: cosetName(i, coset), Len: n})
		}
	}
	return spec, nil
}

// A Key is a circuit and its proving key on a device. It is safe for concurrent use.
type Key struct {
	circuit  *Circuit
	fixed    []curve.Point
	resident *device.Resident
	bases    *commit.Bases
	// vanishing has the commitments to Xⁱ·(Xⁿ - 1).
	vanishing [excess]curve.Point
	// masks has, for each commitment, the Lagrange points of its two random rows.
	masks [][2]curve.Point
	// unused has, for each column, the sum of the Lagrange points of the cells with wire 0. The first proof finds it.
	unused atomic.Pointer[[3]curve.Point]
}

// Load puts the key on a device, given its [ProvingKey.Spec] for the circuit. Neither may change until
// the result is closed. Spans go to the tracer, and progress may be nil.
func (pk *ProvingKey) Load(
	ctx context.Context, backend *device.Backend, c *Circuit, spec device.Spec, tracer trace.TracerProvider, progress device.Progress,
) (*Key, error) {
	k := &Key{circuit: c, fixed: pk.Fixed}
	var bases [][]curve.Points
	err := inputfile.Guard(func() (err error) {
		bases, err = k.readPoints(pk, backend)
		return err
	})
	if err == nil {
		k.resident, err = backend.Load(ctx, spec, progress)
	}
	if err != nil {
		return nil, blame.Input(err)
	}
	if k.bases, err = commit.Load(ctx, k.resident, tracer, bases, backend.OnCard()); err != nil {
		return nil, errors.Join(err, k.Close())
	}
	return k, nil
}

// readPoints reads those that the host needs, and returns each commitment's basis.
func (k *Key) readPoints(pk *ProvingKey, backend *device.Backend) (bases [][]curve.Points, err error) {
	c := k.circuit
	read := func(source curve.PointSource, first, count int) curve.Points {
		points := curve.Points{Curve: c.Curve, Group: curve.G1, Data: make([]byte, count*c.Curve.PointSize(curve.G1))}
		if err == nil {
			err = source.ReadPoints(points.Data, first)
		}
		return points
	}
	low, high := read(pk.Powers, 0, excess), read(pk.Powers, c.Domain.Size(), excess)
	for i := range k.vanishing {
		k.vanishing[i] = high.At(i).Add(low.At(i).Neg())
	}
	for _, committed := range c.Commitments {
		k.masks = append(k.masks, [2]curve.Point{read(pk.Lagrange, committed.Row, 1).At(0), read(pk.Lagrange, c.Rows-1, 1).At(0)})
		first, end := 0, 0
		if rows := committed.Rows; len(rows) > 0 {
			first, end = int(rows[0]), int(rows[len(rows)-1])+1
		}
		basis := read(backend.Accelerate(c.Curve, curve.G1, pk.Lagrange), first, end-first)
		picked := basis.Data[:0]
		for _, row := range committed.Rows {
			picked = append(picked, basis.Slice(int(row)-first, int(row)-first+1).Data...)
		}
		basis.Data = picked
		bases = append(bases, []curve.Points{basis})
	}
	return bases, err
}

// Circuit returns the key's circuit, which must not be changed.
func (k *Key) Circuit() *Circuit { return k.circuit }

// Resident returns the key as the device has it.
func (k *Key) Resident() *device.Resident { return k.resident }

// Unload makes the next proof load and derive everything again, in case a card has damaged it.
func (k *Key) Unload() {
	k.resident.Unload()
	k.bases.Unload()
	k.unused.Store(nil)
}

// Close waits for the proofs that have the key's memory, fails the others, and frees it.
func (k *Key) Close() error { return k.resident.Close() }
