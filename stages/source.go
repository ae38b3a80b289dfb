package stages

import (
	"context"
	"os"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// Source gives a partition its witness. It is a [Values], which is used where
// it lies, or a [Synthesizer], which writes into pooled memory.
type Source interface {
	// Rows is how many rows of a and b the source gives, or 0 if it leaves them
	// to the key's matrices.
	Rows() int
}

// Synthesizer is a [Source] that computes or reads its values when the graph
// has memory for them.
type Synthesizer interface {
	Source
	// Synthesize must write every element of dst's vectors, which hold an
	// earlier proof's values, and must not keep them.
	Synthesize(ctx context.Context, key *groth16.ProvingKey, dst Values) error
}

// Repeater is a [Source] that can give the same values a second time. Only then
// can a proof that fails on a card be made again, to tell a bad witness from a
// passing fault of the card.
type Repeater interface {
	Source
	// Again returns a source of the same values, or nil if they are gone, as a
	// pipe's are.
	Again() Source
}

// Values is an assignment in memory. As a [Source] it is only read, and must
// not change until the proof is done.
type Values struct {
	// Witness has a plain value for each variable, the constant one first.
	Witness []curve.Scalar
	// A and B are the two sides of each constraint, in Montgomery form, or nil.
	A, B []curve.Scalar
}

// Rows implements [Source].
func (v Values) Rows() int { return max(len(v.A), len(v.B)) }

// Again implements [Repeater].
func (v Values) Again() Source { return v }

// WitnessFile is the path of a circom .wtns, which may be a pipe.
type WitnessFile string

// Rows implements [Source].
func (WitnessFile) Rows() int { return 0 }

// Again implements [Repeater].
func (f WitnessFile) Again() Source { return ifRegular(string(f), f) }

func ifRegular(path string, s Source) Source {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || path == inputfile.Standard {
		return nil
	}
	return s
}

// Synthesize implements [Synthesizer].
func (f WitnessFile) Synthesize(ctx context.Context, key *groth16.ProvingKey, dst Values) error {
	reader, err := inputfile.AwaitOpen(ctx, func() (*circom.WitnessReader, error) { return circom.OpenWitness(string(f)) })
	if err != nil {
		return err
	}
	closeReader := func() { _ = reader.Close() }
	defer closeReader()
	defer context.AfterFunc(ctx, closeReader)()
	if err := reader.Check(key); err != nil {
		return err
	}
	return reader.ReadValues(dst.Witness)
}
