// Package family is the interface through which the command line and the service
// use a key family, such as circom's or gnark's. A family decides which files make
// up a key, what an input is, and how a proof is written. The interface names no proof system.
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
	"runtime"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/topology"
	"github.com/provegraph/provegraph/pipelines"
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
	// PublicSize returns the most bytes that [Proof.Public] can have with a key's files, of which
	// it reads little. It returns 0 if they are damaged, and may be nil.
	PublicSize func(paths []string) int64
	// IsDevelopment reports whether a key's files, of which it reads little, are known to come from no ceremony. It may be nil.
	IsDevelopment func(paths []string) bool

	// Calculator is the extension of a key's witness calculator. If it is not empty,
	// NeedsCalculator is set.
	Calculator string
	// NeedsCalculator tells from its first bytes whether an input is a calculator's
	// input or a witness. It returns an error if it is neither.
	NeedsCalculator func(head []byte) (bool, error)
}

// A Key is a circuit's proving key. Only Read, Verifier and Status are safe for concurrent use.
type Key interface {
	// Open reads and checks the key's files.
	Open(ctx context.Context) error
	// Compile prepares a calculator and checks it against the open key. Otherwise
	// that is left to the first input that needs the calculator.
	Compile(ctx context.Context, c Calculator) error
	// Load puts an open key on the graphs' device, where other graphs on that
	// device can use it too. progress may be nil.
	Load(ctx context.Context, g *Graphs, progress device.Progress) error
	// Read opens an input. It may be called before Open, so that a bad input is
	// reported before a large key has been read.
	Read(ctx context.Context, in Input) (Witness, error)
	// Verifier reads only what it takes to check proofs, and needs no Open. The error
	// is [ErrNoVerifier] if the family's proofs cannot be checked by themselves.
	Verifier() (Verifier, error)
	// Status describes an open key.
	Status() Status
	// Close frees whatever has been opened and loaded, even if a step failed.
	Close() error
}

// Status is what the host of a key must know of it.
type Status struct {
	// Pipeline is the built-in that makes the key's kind of proof, for [pipelines.Config.For]. Empty means the default.
	Pipeline string
	// Warning is for the user wherever the key is used. It may be empty.
	Warning string
	// OneProof fits the device to a process that makes one proof with the key.
	OneProof pipelines.Option
	// HostBytes estimates the host memory of one proof, and BatchSize is how many the device
	// makes together. Both are zero until the key is loaded.
	HostBytes int64
	BatchSize int
	// Sharing is how many large proofs can share a pass over the key if they are under way together, or zero.
	Sharing int
}

// Window returns how many proofs of a loaded key to keep in flight on so many devices, so that no core or card is idle.
func (s Status) Window(devices int) int {
	// Each stage has a batch, and each slot one more. When every core calculates, the later stages wait
	// for a core, so many more proofs must be under way to keep it so.
	const least, batches, forEachCore, most = 32, 12, 10, 768
	cores := runtime.GOMAXPROCS(0)
	window := max(least, 2*cores, batches*s.BatchSize*devices)
	if s.BatchSize > 1 {
		window = max(window, min(forEachCore*cores, most))
	}
	return window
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
	FirstStage topology.Node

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

// JSONValueSize is the most that a public value takes in a JSON list, with its quotes and its line.
const JSONValueSize = 84

// Output is the contents of a file.
type Output struct {
	Data []byte
	JSON bool
}
