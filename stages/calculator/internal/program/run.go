package program

import (
	"context"
	"errors"
	"unsafe"

	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/stages/calculator/internal/number"
)

// ErrGarbage means that a wire, a check or a branch depends on [number.Garbage].
var ErrGarbage = errors.New("it uses a value that was never assigned, or an index out of range")

// A Failure is a check that does not hold.
type Failure struct {
	Places []Place // its own, and then those of the calls that led to it
}

func (*Failure) Error() string { return "a check failed" }

// from adds a place and its callers to a [Failure].
func (p *Program) from(at uint32, err error) error {
	if failure, ok := errors.AsType[*Failure](err); ok {
		for ; p.places[at].caller != at; at = p.places[at].caller {
			failure.Places = append(failure.Places, p.places[at].Place)
		}
	}
	return err
}

const (
	valueSize = uint32(unsafe.Sizeof(number.Value{}))
	noWire    = 1<<32 - 1
)

var zero number.Value

// A runner has the registers of one goroutine.
type runner struct {
	values  values // the constants, and then the registers
	program *Program
	field   *number.Field
	host    Host
	job     *Job
	table   []uint32 // of the layout of the code in hand
	unseen  uint32   // instructions since the last look at the context
}

func (r *runner) registers() []number.Value { return r.values[len(r.program.constants):] }

func at(registers unsafe.Pointer, operand uint32) *number.Value {
	return (*number.Value)(unsafe.Add(registers, int32(operand)))
}

func (in *instruction) after(n uint32) *instruction {
	return (*instruction)(unsafe.Add(unsafe.Pointer(in), uintptr(n)*unsafe.Sizeof(*in)))
}

// run runs a span of code, with the table of its layout. It handles small values itself in the commonest
// instructions, and trusts the operands that the linker has written.
func (r *runner) run(s span, table []uint32) error {
	const between = 1 << 16
	r.unseen += s.end - s.start
	if r.unseen > between {
		r.unseen = 0
		if r.job.Context.Err() != nil {
			return context.Cause(r.job.Context)
		}
	}
	// Each further variable that lives across the loop would be reloaded at most of its turns.
	r.table = table
	registers := unsafe.Pointer(&r.registers()[0])
	for in := &r.program.code[s.start]; ; in = in.after(1) {
		d := at(registers, in.result>>8*valueSize)
		switch op := opcode(in.result); op {
		case opcode(number.Add):
			if a, b := at(registers, in.a), at(registers, in.b); number.AreSmall(a.Small, b.Small, a.Small+b.Small) {
				d.Small = a.Small + b.Small
			} else {
				r.field.Add(d, a, b)
			}
		case opcode(number.Sub):
			if a, b := at(registers, in.a), at(registers, in.b); number.AreSmall(a.Small, b.Small, a.Small-b.Small) {
				d.Small = a.Small - b.Small
			} else {
				r.field.Sub(d, a, b)
			}
		case opcode(number.Mul):
			if a, b := at(registers, in.a), at(registers, in.b); number.AreTiny(a.Small, b.Small, 0) {
				d.Small = a.Small * b.Small
			} else {
				r.field.MulAdd(d, a, b, &zero)
			}
		case opMulAdd:
			if a, b, c := at(registers, in.a), at(registers, in.b), at(registers, in.c); number.AreTiny(a.Small, b.Small, c.Small>>30) {
				d.Small = a.Small*b.Small + c.Small
			} else {
				r.field.MulAdd(d, a, b, c)
			}
		case opScaleAdd:
			r.field.ScaleAdd(d, at(registers, in.a), at(registers, in.b), at(registers, in.c))
		case opcode(number.Lt), opcode(number.Geq):
			r.field.Order(number.Op(op), d, at(registers, in.a), at(registers, in.b))
		case opcode(number.Eq):
			if a, b := at(registers, in.a), at(registers, in.b); number.AreSmall(a.Small, b.Small, 0) {
				d.Small = number.Bool(a.Small == b.Small)
			} else {
				r.field.Apply(number.Eq, d, a, b)
			}
		case opcode(number.Quotient):
			r.field.Quotient(d, at(registers, in.a), at(registers, in.b))
		case opExtract:
			if a, bits := at(registers, in.a), bitRange(in.c); uint64(a.Small) < number.Limit {
				d.Small = a.Small >> min(bits.shift(), 63) & (1<<min(bits.width(), 62) - 1)
			} else {
				r.field.Extract(d, a, uint8(bits.shift()), uint8(bits.width()))
			}
		case opSelect:
			condition, from := at(registers, in.a), in.b
			if condition.Small == 0 {
				from = in.c
			}
			if condition.Small == number.Garbage {
				from = in.a
			}
			d.Set(at(registers, from))
		case opMove:
			d.Set(at(registers, in.a))
		case opLoad:
			d.Set(&r.job.shared[in.c])
		case opStore:
			r.job.shared[in.c].Set(at(registers, in.a))
		case opOutput, opWire:
			wire := in.c
			if op == opOutput {
				wire = r.table[wire] - 1
				if wire == noWire {
					continue
				}
			}
			if a := at(registers, in.a); uint64(a.Small) < number.Limit {
				r.job.witness[wire] = arith.Scalar{uint64(a.Small)}
			} else if err := r.job.setWire(r.field, wire, a); err != nil {
				return err
			}
		case opIf, opUnless:
			condition := at(registers, in.a).Small
			if condition == number.Garbage {
				return ErrGarbage
			}
			if (condition == 0) == (op == opIf) {
				in = in.after(in.c)
			}
		case opCheck:
			if a, b := at(registers, in.a), at(registers, in.b); !a.Equal(b) {
				return r.fail(in.c, a, b)
			}
		case opRequire:
			if a := at(registers, in.a); a.Small == 0 || a.Small == number.Garbage {
				return r.fail(in.c, a, a)
			}
		case opCall:
			table := r.table
			if err := r.run(r.program.bodies[in.a], table[in.b:]); err != nil {
				return r.program.from(in.c, err)
			}
			r.table = table
		case opReturn:
			return nil
		case opRequest:
			if err := r.host.Serve(r.job, in.c, r.table, r.registers()[:in.b]); err != nil {
				return err
			}
		default:
			r.field.Apply(number.Op(op), d, at(registers, in.a), at(registers, in.b))
		}
	}
}

func (r *runner) fail(place uint32, a, b *number.Value) error {
	if a.Small == number.Garbage || b.Small == number.Garbage {
		return ErrGarbage
	}
	return r.program.from(place, &Failure{})
}
