package groth16

import "errors"

// ErrInvalidProof means that a proof does not hold: the pairing check failed,
// a public value is r or more, or a point is outside its group.
var ErrInvalidProof = errors.New("invalid proof")

// InputError means that a file cannot be used: it is missing, damaged, of the
// wrong kind, or does not match the key. Its text never holds a witness value.
type InputError struct {
	Path string // empty if the input has no name
	Err  error
}

func (e *InputError) Error() string {
	if e.Path == "" {
		return e.Err.Error()
	}
	return e.Path + ": " + e.Err.Error()
}

// Unwrap returns the cause.
func (e *InputError) Unwrap() error { return e.Err }
