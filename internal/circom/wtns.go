package circom

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/inputfile"
)

const (
	wtnsHeader = 1
	wtnsValues = 2
)

var wtnsFormat = format{magic: "wtns", version: 2, kind: inputfile.Witness, sections: map[uint32]string{
	wtnsHeader: "header", wtnsValues: "values",
}}

// WitnessReader is a .wtns whose header has been read, so that the caller can
// check it against a key and find memory before any value is. It also reads a
// witness in JSON, as `snarkjs wtns export json` writes it.
type WitnessReader struct {
	name  string
	curve curve.Curve
	n     int

	sections *scanner
	values   io.ReaderAt // nil if they come next in the stream
	closer   io.Closer
}

// OpenWitness opens a .wtns, which may be a pipe, and reads its header.
func OpenWitness(path string) (*WitnessReader, error) {
	f, size, err := inputfile.Open(path)
	if err != nil {
		return nil, binfile.Blame(path, err)
	}
	w := &WitnessReader{name: path, closer: f}
	if err := w.readHeader(f, size); err != nil {
		_ = f.Close()
		return nil, binfile.Blame(path, err)
	}
	return w, nil
}

// NewWitnessReader reads the header of a .wtns from r. Errors call it name.
func NewWitnessReader(name string, r io.Reader) (*WitnessReader, error) {
	w := &WitnessReader{name: name}
	if err := w.readHeader(r, -1); err != nil {
		return nil, binfile.Blame(name, err)
	}
	return w, nil
}

// ReadWitness reads a whole .wtns for key into new memory.
func ReadWitness(path string, key *groth16.ProvingKey) ([]curve.Scalar, error) {
	return readWitness(path, "key", key.Curve, key.Variables)
}

// ReadWitness reads a whole .wtns for the circuit into new memory.
func (cs *ConstraintSystem) ReadWitness(path string) ([]curve.Scalar, error) {
	return readWitness(path, "circuit", cs.Curve, cs.Variables)
}

func readWitness(path, owner string, c curve.Curve, variables int) ([]curve.Scalar, error) {
	w, err := OpenWitness(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = w.Close() }()
	if err := w.check(owner, c, variables); err != nil {
		return nil, err
	}
	values := make([]curve.Scalar, w.Len())
	return values, w.ReadValues(values)
}

// readHeader reads until it has the header and knows where the values are. r
// is an io.ReaderAt if size is known.
func (w *WitnessReader) readHeader(r io.Reader, size int64) error {
	head := make([]byte, frameSize)
	n, _ := io.ReadFull(r, head) // an error comes again
	if size < 0 {
		r = io.MultiReader(bytes.NewReader(head[:n]), r)
	} else if _, err := r.(io.Seeker).Seek(0, io.SeekStart); err != nil {
		return inputfile.Cause(err)
	}
	if inputfile.Describe(head[:n]) == inputfile.List {
		return w.readJSON(r, size)
	}
	s, err := wtnsFormat.scan(r, size)
	if err != nil {
		return err
	}
	w.sections = s
	var valueBytes int64
	for s.left > 0 && wtnsFormat.require(s.bodies, wtnsHeader, wtnsValues) != nil {
		id, length, err := s.next()
		switch {
		case err != nil:
		case id == wtnsHeader:
			err = w.parseHeader(length)
		case id == wtnsValues:
			valueBytes, err = length, w.locateValues(length)
		default:
			err = s.skip(id, length)
		}
		if err != nil {
			return err
		}
	}
	if err := wtnsFormat.require(s.bodies, wtnsHeader, wtnsValues); err != nil {
		return err
	}
	if want := int64(w.n) * arith.ScalarSize; valueBytes != want {
		return fmt.Errorf("%s has %d bytes, but its %d values need %d", s.describe(wtnsValues), valueBytes, w.n, want)
	}
	return nil
}

func (w *WitnessReader) parseHeader(length int64) error {
	const maxHeader = 1 << 10
	if length > maxHeader {
		return fmt.Errorf("%s is too long", wtnsFormat.describe(wtnsHeader))
	}
	body, err := w.sections.read(wtnsHeader, length)
	if err != nil {
		return err
	}
	h := &cursor{rest: body}
	prime := h.prime()
	w.n = h.uint32()
	if h.short {
		return wtnsFormat.tooShort(wtnsHeader)
	}
	w.curve, err = curveOf(prime)
	return err
}

func (w *WitnessReader) locateValues(length int64) error {
	switch s := w.sections; {
	case s.size >= 0:
		w.values = io.NewSectionReader(s.r.(io.ReaderAt), s.offset, length)
		return s.skip(wtnsValues, length)
	case w.curve == 0: // the header comes later, and a stream cannot come back for them
		body, err := s.read(wtnsValues, length)
		w.values = bytes.NewReader(body)
		return err
	}
	return nil
}

// Curve returns the curve whose scalar field the values are in. JSON names none, so
// its curve is 0 until [WitnessReader.Check] takes the key's.
func (w *WitnessReader) Curve() curve.Curve { return w.curve }

// Len returns the number of values, with the constant one. A stream may claim
// more than it holds, so call [WitnessReader.Check] before allocating.
func (w *WitnessReader) Len() int { return w.n }

// Check returns an error unless the witness has the curve and length of key.
func (w *WitnessReader) Check(key *groth16.ProvingKey) error {
	return w.check("key", key.Curve, key.Variables)
}

func (w *WitnessReader) check(owner string, c curve.Curve, variables int) error {
	w.curve = cmp.Or(w.curve, c)
	if w.curve != c {
		return binfile.Blame(w.name, fmt.Errorf("the witness is for %v but the %s is for %v", w.curve, owner, c))
	}
	if w.n != variables {
		return binfile.Blame(w.name, fmt.Errorf(
			"the witness has %d values but the %s has %d variables: they are of different circuits", w.n, owner, variables))
	}
	return nil
}

// ReadValues reads the values straight into dst, which must have room for
// exactly Len of them. It may be called once. A large file is read in parallel.
func (w *WitnessReader) ReadValues(dst []curve.Scalar) error {
	if len(dst) != w.n {
		return fmt.Errorf("cannot read %d witness values into room for %d", w.n, len(dst))
	}
	if w.curve == 0 {
		return errors.New("a witness in JSON must be checked against a key before it is read")
	}
	return binfile.Blame(w.name, w.readValues(dst))
}

func (w *WitnessReader) readValues(dst []curve.Scalar) error {
	const piece = 1 << 13 // values, checked while they are still in the cache
	s, r := w.sections, fieldOf(w.curve).Modulus()
	read := func(src io.Reader, lo, hi int) error {
		for ; lo < hi; lo += piece {
			part := dst[lo:min(lo+piece, hi)]
			if _, err := io.ReadFull(src, arith.Bytes(part)); err != nil {
				return cutShort(err, s.describe(wtnsValues))
			}
			for i := range part {
				if !part[i].Less(r) {
					return fmt.Errorf("value %d is outside the scalar field of %v", lo+i, w.curve)
				}
			}
		}
		return nil
	}
	var err error
	if w.values == nil {
		err = read(s.r, 0, w.n)
	} else {
		err = arith.TryParallel(w.n, 4*piece, func(lo, hi int) error {
			return read(io.NewSectionReader(w.values, int64(lo)*arith.ScalarSize, int64(hi-lo)*arith.ScalarSize), lo, hi)
		})
	}
	// Reading to the end spares a pipe's writer an error.
	if err == nil {
		err = s.finish(nil)
	}
	if err == nil && (w.n == 0 || dst[0] != curve.Scalar{1}) {
		return errors.New("its first value is not the constant 1")
	}
	return err
}

// Close closes the file that [OpenWitness] opened. On Linux, called from another
// goroutine, it interrupts a read that waits on a pipe.
func (w *WitnessReader) Close() error {
	if w.closer == nil {
		return nil
	}
	return w.closer.Close()
}

// WriteWitness writes values, the first of which is the constant 1, as a .wtns.
func WriteWitness(w io.Writer, c curve.Curve, values []curve.Scalar) error {
	return wtnsFormat.write(w,
		bytesSection(wtnsHeader, appendUint32s(appendPrime(nil, c.Modulus()), len(values))),
		bytesSection(wtnsValues, arith.Bytes(values)))
}
