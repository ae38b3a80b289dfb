// Package gpu is a proving device as Go sees it: one or more CUDA cards, or the
// CPU behind the same interface.
//
// # Life cycle
//
// [Open] chooses the device and takes its memory once, as an arena. Its
// [Backend.Pools] are the tokens of a graph: host memory, pinned memory, VRAM
// and the GPU mutex. [Backend.LoadKey] prepares a [Key], which stays on a card
// until room is needed for another.
//
// An item's VRAM grant is a [Workspace]: a card, a reference to the key on it,
// and the item's buffers. Its grant of the mutex is a [Slot]: streams and a
// scratch area on that card. A stage finds them with [WorkspaceOf] and
// [SlotOf]. Their methods return when the card has finished, so the memory
// that they used can go back at once.
//
// [Key.Close] and [Backend.Close] fail the items that have no workspace yet, and
// wait for the others.
//
// In the steady state nothing is allocated, freed, pinned or synchronised
// across the device, because each of those stalls every stream.
package gpu
