package circom

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// readJSON reads a list of integers, and keeps them as a .wtns holds its values.
func (w *WitnessReader) readJSON(r io.Reader, size int64) error {
	const maxValues = 1 << 22 // which take 128 MiB
	text, err := inputfile.ReadJSON(r, size, inputfile.Witness)
	if err != nil {
		return err
	}
	errNoWitness := errors.New("it is a JSON list that does not start with the constant 1, so it is no witness")
	w.n = countElements(text)
	if w.n == 0 {
		return errNoWitness
	} else if w.n > maxValues {
		return fmt.Errorf("it has over %d values, which is the limit for JSON: use a .wtns", maxValues)
	}
	values := make([]byte, w.n*arith.ScalarSize)
	for i, raw := range elements(text) {
		switch v, err := parseInteger(raw); {
		case i == 0 && (err != nil || v.BitLen() != 1):
			return errNoWitness
		case err != nil:
			return fmt.Errorf("value %d: %v", i, err)
		case v.BitLen() > 8*arith.ScalarSize:
			return fmt.Errorf("value %d is outside the scalar field", i)
		default:
			arith.PutLittleEndian(values[i*arith.ScalarSize:][:arith.ScalarSize], v)
		}
	}
	w.sections, w.values = &scanner{format: wtnsFormat}, bytes.NewReader(values)
	return nil
}
