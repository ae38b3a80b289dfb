package hostmem

import (
	"fmt"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// ReadKey calls read under [inputfile.Guard], and blames a fault on the key's file.
func ReadKey(read func()) error {
	if err := inputfile.Guard(func() error { read(); return nil }); err != nil {
		return &groth16.InputError{Err: fmt.Errorf("the key's file: %w", err)}
	}
	return nil
}
