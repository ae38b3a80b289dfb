package family

import "errors"

// A KeyError means that the fault is in a key's files or its calculator, although
// it showed while an input was being read or proved.
type KeyError struct{ Err error }

func (e *KeyError) Error() string { return e.Err.Error() }
func (e *KeyError) Unwrap() error { return e.Err }

// An UnsatisfiedError says which constraint or assertion an input breaks. Its text
// holds no private value.
type UnsatisfiedError struct{ Err error }

func (e *UnsatisfiedError) Error() string { return e.Err.Error() }
func (e *UnsatisfiedError) Unwrap() error { return e.Err }

// ErrNoVerifier is the error for a key whose family cannot check a proof by itself.
var ErrNoVerifier = errors.New("only proofs of circom's and gnark's keys can be verified here")
