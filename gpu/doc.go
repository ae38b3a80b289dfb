// Package gpu puts a Groth16 key on the devices of package device.
//
// [Load] makes a key's [Plan], and returns a [Key] that stays on a card until another needs the
// room. The steps of a proof are in package stages.
//
// An item's VRAM grant is a [Workspace], which holds the witness, a and b of one
// partition on one device. Its grant of the mutex is a [Slot], which computes on
// them. A stage finds these with [WorkspaceOf] and [SlotOf]. Their methods return
// when the device has finished, so the memory that they used can go back at once.
//
// A Slot is also a [device.Slot], for transforms and MSMs. There the point sets have the names that
// [Query.String] gives.
package gpu
