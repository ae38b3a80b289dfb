package program

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/hostmem"
	"github.com/provegraph/provegraph/stages/calculator/internal/number"
)

// The ways in which a program fails.
var (
	ErrCheck   = errors.New("a check failed")
	ErrGarbage = errors.New("it uses a variable that was never assigned")
)

// A Kind is a sort of request to a [Host].
type Kind uint8

// A Host serves the requests that a program cannot compute itself.
type Host interface {
	// Serve sets result, which may be x or y, or leaves it if there is none.
	Serve(kind Kind, argument uint32, result, x, y *number.Value)
}

// A Runner has the registers of a program, for one goroutine at a time.
type Runner struct {
	program   *Program
	field     *number.Field
	host      Host
	registers []number.Value
	product   number.Value
	release   func()
}

// NewRunner returns a runner. host may be nil if the program makes no requests. The registers
// hold the witness, so they lie outside Go's heap, where no core dump has them.
func NewRunner(p *Program, field *number.Field, host Host) (*Runner, error) {
	memory, err := hostmem.Reserve(int64(p.Registers) * int64(unsafe.Sizeof(number.Value{})))
	if err != nil {
		return nil, err
	}
	r := &Runner{program: p, field: field, host: host, release: sync.OnceFunc(func() { _ = hostmem.Unmap(memory) })}
	r.registers = unsafe.Slice((*number.Value)(unsafe.Pointer(unsafe.SliceData(memory))), p.Registers)
	copy(r.registers, p.Constants)
	runtime.AddCleanup(r, func(release func()) { release() }, r.release)
	return r, nil
}

// Release frees the registers without waiting for the garbage collector.
func (r *Runner) Release() { r.release() }

// Run computes the witness of the inputs, and then erases its registers.
func (r *Runner) Run(ctx context.Context, inputs, witness []arith.Scalar) error {
	const between = 2048 // instructions between looks at the context
	defer runtime.KeepAlive(r)
	defer clear(r.registers[len(r.program.Constants):])
	for code := range slices.Chunk(r.program.Code, between) {
		if err := r.run(code, inputs, witness); err != nil {
			return err
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return nil
}

// run handles small values itself in the commonest instructions.
func (r *Runner) run(code []Instruction, inputs, witness []arith.Scalar) error {
	registers := r.registers
	for i := range code {
		in := &code[i]
		op, d, a, b, c := opcode(in[0]), &registers[in[0]>>8], &registers[in[1]], &registers[in[2]], in[3]
		x, y := a.Small, b.Small
		switch op {
		case opcode(number.Add):
			if number.IsSmall(x) && number.IsSmall(y) && number.IsSmall(x+y) {
				d.Small = x + y
			} else {
				r.field.Apply(number.Add, d, a, b)
			}
		case opcode(number.Sub):
			if number.IsSmall(x) && number.IsSmall(y) && number.IsSmall(x-y) {
				d.Small = x - y
			} else {
				r.field.Apply(number.Sub, d, a, b)
			}
		case opcode(number.Mul):
			if z := number.MulSmall(x, y); number.IsSmall(z) {
				d.Small = z
			} else {
				r.field.Apply(number.Mul, d, a, b)
			}
		case opMulAdd:
			term := &registers[c]
			if z := number.MulSmall(x, y); number.IsSmall(z) && number.IsSmall(term.Small) && number.IsSmall(z+term.Small) {
				d.Small = z + term.Small
			} else {
				r.field.Apply(number.Mul, &r.product, a, b)
				r.field.Apply(number.Add, d, &r.product, term)
			}
		case opScaleAdd:
			r.field.ScaleAdd(d, a, b, &registers[c])
		case opExtract:
			if bits := bitRange(c); uint64(x) < number.Limit {
				d.Small = x >> bits.shift() & (1<<bits.width() - 1)
			} else {
				r.field.Extract(d, a, bits.shift(), bits.width())
			}
		case opOutput:
			switch {
			case uint64(x) < number.Limit:
				witness[c] = arith.Scalar{uint64(x)}
			case x == number.Garbage:
				return ErrGarbage
			default:
				r.field.ToScalar(&witness[c], a)
			}
		case opCheck:
			if !a.Equal(b) && registers[c].Small != 0 {
				return ErrCheck
			}
		case opSelect:
			switch x {
			case 0:
				d.Set(&registers[c])
			case number.Garbage:
				d.Small = x
			default:
				d.Set(b)
			}
		case opInput:
			r.field.FromScalar(d, &inputs[c])
		default:
			if op < opHost {
				r.field.Apply(number.Op(op), d, a, b)
			} else {
				r.host.Serve(Kind(op-opHost), c, d, a, b)
			}
		}
	}
	return nil
}
