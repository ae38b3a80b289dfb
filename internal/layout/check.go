package layout

import (
	"errors"
	"fmt"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
)

// CheckWitness returns an error unless the vector has a value for every variable.
func CheckWitness(key *groth16.ProvingKey, witness device.Vector) error {
	switch witness.Len {
	case key.Variables:
		return nil
	case 0:
		return errors.New("there is no witness: nothing has been uploaded")
	}
	return &groth16.InputError{Err: fmt.Errorf("the witness has %d values, and the key has %d variables", witness.Len, key.Variables)}
}

// CheckSides returns an error unless a and b of those lengths suit the key. Both are zero if its matrices are to give them.
func CheckSides(key *groth16.ProvingKey, a, b int) error {
	switch n := key.Domain.Size(); {
	case a != b || a > n:
		return fmt.Errorf("a and b have %d and %d rows, and the key's domain has %d", a, b, n)
	case a == 0 && !key.HasMatrices():
		return errors.New("the key has no matrices, so a and b must be given")
	}
	return nil
}
