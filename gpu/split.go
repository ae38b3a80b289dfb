package gpu

import "github.com/provegraph/provegraph/gpu/device"

// Split is a witness sorted into zeros, ones and the rest. A query's whole sum
// is its entry in Ones plus its tail: the MSM over the rest.
//
// The simplest that a stage can build is Split{Witness: w, Dense: true}, which leaves all the work to the tail.
type Split struct {
	Witness device.Vector
	// Dense says that Ones holds infinities or is nil, and that a tail is the MSM over every variable.
	Dense bool
	// Ones holds, for A, B1, B2 and L, the sum of the points under the ones.
	Ones Sums

	// Rest has the tail's terms as the device has sorted them. If it is empty, or not of Witness, a
	// built-in tail sorts the witness again.
	Rest device.Terms
	// Bits takes the place of Ones for a packed witness, whose split is Dense. It leaves out the wide values
	// that happen to be one, since Rest has all the wide ones. A tail may use both, or neither.
	Bits Sums
}
