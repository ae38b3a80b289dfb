// Package family is the interface through which the command line and the service
// use a key family, such as circom's or gnark's. A family decides which files make
// up a key, what an input is, and how a proof is written.
//
// # Life cycle
//
// [Family.Key] names a key's files. [Key.Open] reads them, which needs no device,
// and [Key.Load] puts the key on the device of some [Graphs]. Then, for each input
// and from any number of goroutines, [Key.Read] gives a [Witness] to check, prove
// and close.
//
// Every error about a file or an input wraps a [*groth16.InputError].
package family

import (
	"context"
	"io"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/graph"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/stage"
)

// A Family is the set of file formats of one toolchain.
type Family interface {
	// Layout describes the family's keys and inputs.
	Layout() Layout
	// Key takes a path for each of [Layout.Extensions], and reads nothing yet.
	Key(paths ...string) Key
	// Inspect describes a file of any of the family's kinds. It returns nil and no
	// error for any other file.
	Inspect(ctx context.Context, file File) (*Description, error)
}

// Verifying is a [Family] that can check proofs of its keys.
type Verifying interface {
	// Verifier reads the verifying key from the files that [Family.Key] takes.
	Verifier(paths ...string) (Verifier, error)
}

// A Verifier checks a proof and its public values, which are in the form of a [Proof]'s outputs.
// The error wraps [groth16.ErrInvalidProof] if they are well formed and wrong.
type Verifier func(proof, public []byte, hashToField string) error

// Layout is what a server must know of a family to accept jobs without opening a key.
type Layout struct {
	// Extensions are those of a key's files, with the proving key's first.
	Extensions []string
	// Alternatives gives, for one of those or for Calculator, the extension of another
	// format of that file, which serves if the first is not there.
	Alternatives map[string]string
	// Hashes lists the values that [Input.HashToField] may have.
	Hashes []string

	// Calculator is the extension of a key's witness calculator. If it is not empty,
	// NeedsCalculator is set, and the family's keys implement [Calculating].
	Calculator string
	// NeedsCalculator tells from its first bytes whether an input is a calculator's
	// input or a witness. It returns an error if it is neither.
	NeedsCalculator func(head []byte) (bool, error)
}

// A Key is a circuit's proving key. Only Read and HostBytes are safe for
// concurrent use.
type Key interface {
	// Open reads and checks the key's files. The result is valid until Close.
	Open(ctx context.Context) (*groth16.ProvingKey, error)
	// Load puts an open key on the graphs' device, where other graphs on that
	// device can use it too. progress may be nil.
	Load(ctx context.Context, g *Graphs, progress gpu.Progress) error
	// Read opens an input. It may be called before Open, so that a bad input is
	// reported before a large key has been read.
	Read(ctx context.Context, in Input) (Witness, error)
	// HostBytes estimates the host memory that one proof with a loaded key takes.
	HostBytes() int64
	// Close frees whatever has been opened and loaded, even if a step failed.
	Close() error
}

// Calculating is a [Key] that can compute a witness from a circuit's input.
type Calculating interface {
	// Compile prepares a calculator and checks it against the open key. Otherwise
	// that is left to the first input that needs the calculator.
	Compile(ctx context.Context, c Calculator) error
}

// Warning is a [Key] that may be unfit for real use, or whose calculator may be slow.
type Warning interface {
	// Warning returns what to tell the user wherever the open key is used, or "".
	Warning() string
}

// A Calculator is a program that computes a witness. Command takes precedence.
type Calculator struct {
	// Command is a native program with its arguments, as in [stages.ExecOptions].
	Command []string
	// Path is that of a calculator that runs inside the process.
	Path string
	// Version, if it is not empty, changes whenever that file does. A key compiles it again then.
	Version string
}

// Exists reports whether either field is set.
func (c Calculator) Exists() bool { return c.Command != nil || c.Path != "" }

// Input says where one proof's input is, and how to treat it.
type Input struct {
	// Reader gives Size bytes, and is read at most once. If it is an [*os.File],
	// that file may be opened again.
	Reader io.Reader
	Size   int64

	// Path is used if Reader is nil. It is a command's argument, meant for the
	// graph's FirstStage, and need not name a file if that stage is a plug-in.
	Path       string
	FirstStage graph.NodeInfo

	// Calculator, if it exists, turns the input into a witness.
	Calculator Calculator
	// HashToField names the hash of a proof's commitments. Empty means the default.
	HashToField string
}

// A Witness is an opened input, from which one proof can be made.
type Witness interface {
	// Check reports whether the witness suits its key, which must be open, as far
	// as that shows without a device.
	Check() error
	// Prove blocks until the proof is done. The key must be loaded. The errors are
	// those of [pipelines.Prover.Prove], and may be wrapped in a [*KeyError] or an
	// [*UnsatisfiedError].
	Prove(ctx context.Context, g *Graphs, priority stage.Priority) (Proof, error)
	io.Closer
}

// Proof is a proof and its public values, as the family's own tools write them.
type Proof struct {
	Proof, Public Output
	// Verified is false if no stage has checked the proof.
	Verified bool
}

// Output is the contents of a file.
type Output struct {
	Data []byte
	JSON bool
}
