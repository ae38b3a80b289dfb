package gpu

import (
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
)

// Key is a proving key on a backend. It is safe for concurrent use.
type Key struct {
	key       *groth16.ProvingKey
	plan      Plan
	resident  *device.Resident
	unchecked *unchecked // nil for most keys
}

// Groth16 returns the key as it is in use. That has the prepared points in place
// of H and L, and no points for B1, if the plan says so.
func (k *Key) Groth16() *groth16.ProvingKey { return k.key }

// Plan returns how the key's proofs are made. Do not change its map.
func (k *Key) Plan() Plan { return k.plan }

// Backend returns the backend that the key is loaded on.
func (k *Key) Backend() *device.Backend { return k.resident.Backend() }

// Resident returns the key as package device has it, with its sizes and tokens.
func (k *Key) Resident() *device.Resident { return k.resident }

// Points returns the points that are in use for a query, in host memory. [Query.Of] assigns them
// to variables. They are the key's own if it has them in memory. Otherwise the first call reads or
// computes them, and takes their size out of the host pool until the key is closed. Do not change them.
func (k *Key) Points(q Query) (curve.Points, error) { return k.resident.Points(q.String()) }

// Close fails the partitions that wait for the key's memory, waits for those that have it, and frees
// it. That is needed only to do so before the backend closes. It may be called again.
func (k *Key) Close() error { return k.resident.Close() }
