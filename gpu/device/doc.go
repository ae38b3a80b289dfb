// Package device computes on CUDA cards, or on the CPU behind the same interface.
// It knows no proof system. It offers vectors of scalars, point sets that stay on
// a card, MSMs in G1 and G2, NTTs, sparse products, the algebra of polynomials, and kernels of your own.
//
// # Life cycle
//
// [Open] chooses the devices and allocates each card's memory once, as an arena.
// [Backend.Pools] returns the tokens for a graph: host memory, pinned memory,
// VRAM and the GPU mutex.
//
// A [Spec] lists the data that all jobs share (point sets, matrices and domains)
// and the vectors that each job works in. [Backend.Load] turns it into a
// [Resident], which stays on a card until another needs the room. Each card gets
// its own layout: spare VRAM holds precomputed multiples of the points, and
// points that do not fit are streamed from host memory.
//
// The input of a graph names its Resident by implementing [Input]. A stage that
// needs [Resident.VRAMBytes] of VRAM then has a [Workspace], which holds the item's
// vectors on one device. A stage that also needs the GPU mutex has a [Slot], which
// computes on them. [Resident.Do] gives a Slot to a program that has no graph.
//
// Every method returns when the device has finished, so memory can be reused at
// once. When a stage is traced, the card's work appears as child spans with the
// card's own times.
//
// [Resident.Close] and [Backend.Close] fail the items that have no workspace yet,
// and wait for the others.
//
// In the steady state nothing is allocated, freed, pinned or synchronised across
// the device, because each of those stalls every stream.
//
// # Forms
//
// A scalar x is either plain or in Montgomery form, xR mod r, and must be less
// than r. MSMs take plain scalars. Transforms keep the form that they are given.
// Wherever two vectors are multiplied, the second must be in Montgomery form.
// [Ops.Combine] converts between the two. [Ops.Set] and the operations on polynomials take only plain scalars.
package device
