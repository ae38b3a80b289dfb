// Package blame has the errors that tell a bad witness, a bad key and a faulty card apart.
package blame

import (
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// ErrDamagedKey is wrapped by the [*groth16.InputError] for a key whose points a
// proof has shown to be wrong.
var ErrDamagedKey = errors.New("the key is damaged: some of its points are not in their group")

// ErrUnconfirmed goes with stages.ErrUnsatisfied if the proof came from a card
// and its source is no stages.Repeater. Proving it again settles the matter.
var ErrUnconfirmed = errors.New("unless the card had a passing fault: this witness cannot be read a second time")

// A Rejection is the failure of the verify stage. It wraps [groth16.ErrInvalidProof], and stages.ErrUnsatisfied
// unless the proof is Damaged. The stage cannot tell a wrong witness from a fault of the device, which is left to the prover.
type Rejection struct {
	// Damaged says that a point of the proof is not in its group, which no witness can cause.
	Damaged bool
	// Digest tells proofs apart. The proof itself is withheld, since only a valid one is sure to hide its witness.
	Digest [sha256.Size]byte
	Err    error // the verifier's
	// Unsatisfied is stages.ErrUnsatisfied.
	Unsatisfied error
}

func (e *Rejection) Error() string {
	if e.Damaged {
		return fmt.Sprintf("the key's points are damaged, or the device is faulty (%v)", e.Err)
	}
	return fmt.Sprintf("%v (%v)", e.Unsatisfied, e.Err)
}

func (e *Rejection) Unwrap() []error {
	if e.Damaged {
		return []error{e.Err}
	}
	return []error{e.Unsatisfied, e.Err}
}

// Input turns the device's errors that the key or the witness has caused into a [*groth16.InputError].
func Input(err error) error {
	_, blamed := errors.AsType[*groth16.InputError](err)
	switch {
	case blamed:
	case errors.Is(err, device.ErrRange):
		return &groth16.InputError{Err: err}
	case errors.Is(err, inputfile.ErrChanged):
		return &groth16.InputError{Err: fmt.Errorf("the key's file: %w", err)}
	case errors.Is(err, device.ErrBadSpec):
		return &groth16.InputError{Err: fmt.Errorf("the key: %w", err)}
	}
	return err
}
