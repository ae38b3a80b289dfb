// Package gpu lays a Groth16 key out on a device, and gives stages the steps of a
// proof. It is built on package device, which has the cards and the CPU behind one
// interface and explains their memory.
//
// # Life cycle
//
// [Open] chooses the devices. [Backend.Pools] returns the tokens for a graph: host
// memory, pinned memory, VRAM and the GPU mutex. [Backend.LoadKey] prepares a [Key],
// which stays on a card until another needs the room.
//
// An item's VRAM grant is a [Workspace], which holds the witness, a and b of one
// partition on one device. Its grant of the mutex is a [Slot], which computes on
// them. A stage finds these with [WorkspaceOf] and [SlotOf]. Their methods return
// when the device has finished, so the memory that they used can go back at once.
//
// [Key.Close] and [Backend.Close] fail the items that have no workspace yet, and
// wait for the others.
//
// # Going below Groth16
//
// The same item also has a [device.Workspace] and a [device.Slot], for transforms
// and MSMs of a stage's own. There the point sets have the names that
// [Query.String] gives, the matrices are "a" and "b", and the vectors are "witness",
// "a", "b" and "c". [Backend.Base] loads other data on the same devices.
package gpu
