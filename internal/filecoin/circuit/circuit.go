// Package circuit describes Filecoin's circuits. They equal those of the Rust crates in
// every constraint and every variable, so that the network's keys serve them.
//
// Each circuit is a header and then one template, which is repeated for each challenge or
// sector. A single description of the two serves three purposes. Run on a blank proof, it
// records the constraints as a [System]. Run on a real one, it writes the witness, or
// only finds out whether the vanilla proof is right.
package circuit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr"
	"github.com/sourcegraph/conc/iter"

	"github.com/provegraph/provegraph/internal/filecoin/sector"
	"github.com/provegraph/provegraph/internal/filecoin/vanilla"
)

// description is one partition of a vanilla proof, as a circuit.
type description interface {
	// header returns a function that gives what part i may use of it.
	header(b *builder) func(i int) ports
	// part must add the same constraints whatever i and the values are.
	part(b *builder, i int, shared ports)
	partName(i int) string
	// isOwnSector reports whether a part has a sector that no earlier part has, so that its failure is one more.
	isOwnSector(i int) bool
	// together returns how many parts one core should take at once.
	together() int
	// lookAhead hashes for some parts before their builders need it. It may return nil.
	lookAhead(first, count int) *ahead
}

// oneSector is for a description whose parts are challenges of one sector.
type oneSector struct{}

func (oneSector) isOwnSector(int) bool      { return false }
func (oneSector) together() int             { return 1 }
func (oneSector) lookAhead(_, _ int) *ahead { return nil }

func describe(p *vanilla.Proof, partition int) description {
	switch p.Kind {
	case sector.PoRep:
		return newPoRep(p, partition)
	case sector.Snap:
		return newUpdate(p, partition)
	}
	return newPoSt(p)
}

// ports are variables of the header that a part uses.
type ports struct {
	numbers []number
	bits    []bit // none is negated, though some may be constant
}

// variables lists the header's own numbers for them.
func (p ports) variables() (list []variable) {
	for _, x := range p.numbers {
		list = append(list, x.variable)
	}
	for _, x := range p.bits {
		if !x.isConstant() {
			list = append(list, x.variable())
		}
	}
	return list
}

// adopt gives the header's variables their numbers in a part, in the order of [ports.variables].
func (b *builder) adopt(p ports) ports {
	p = ports{slices.Clone(p.numbers), slices.Clone(p.bits)}
	for i := range p.numbers {
		p.numbers[i].variable = b.port()
	}
	for i, x := range p.bits {
		if !x.isConstant() {
			p.bits[i] = bit(b.port())<<2 | x&1
		}
	}
	return p
}

// Failure is a check that a vanilla proof has failed.
type Failure struct {
	Partition int
	// Part is "challenge 3" or "sector 17", or empty for a check of the whole partition.
	Part  string
	Check string
	// Sectors are the others of a WindowPoSt that fail, which can then be skipped all at once.
	Sectors []string
}

func (f *Failure) Error() string {
	if f.Part == "" {
		return fmt.Sprintf("partition %d: %s", f.Partition, f.Check)
	}
	text := fmt.Sprintf("partition %d, %s: %s", f.Partition, f.Part, f.Check)
	if len(f.Sectors) > 0 {
		text += "; these fail too: " + strings.Join(f.Sectors, ", ")
	}
	return text
}

// run builds the header and then the parts, on every processor. start returns the builder
// for part i, or for the header if i is -1. It returns the public inputs, without the
// constant one, and the first [*Failure] if there is one.
func run(ctx context.Context, p *vanilla.Proof, partition int, start func(i int) *builder) ([]fr.Element, error) {
	d, builders := describe(p, partition), make([]*builder, 1+p.Parts())
	builders[0] = start(-1)
	shared := d.header(builders[0])
	together := d.together()
	groups := slices.Collect(slices.Chunk(builders[1:], together))
	iter.ForEachIdx(groups, func(g int, group *[]*builder) {
		var known *ahead
		if ctx.Err() == nil {
			known = d.lookAhead(g*together, len(*group))
			defer known.release()
		}
		for j := range *group {
			i := g*together + j
			b := start(i)
			(*group)[j], b.ahead = b, known
			if ctx.Err() == nil {
				d.part(b, i, b.adopt(shared(i)))
			}
			b.scratch, b.ahead = nil, nil
		}
	})
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	var inputs []fr.Element
	var first *Failure
	for i, b := range builders {
		switch {
		case b.failure == "":
		case first == nil:
			first = &Failure{Partition: partition + int(p.PoSt.Partition), Check: b.failure}
			if i > 0 {
				first.Part = d.partName(i - 1)
			}
		case d.isOwnSector(i - 1):
			first.Sectors = append(first.Sectors, d.partName(i-1))
		}
		inputs = append(inputs, b.inputs...)
		if b.witness != nil {
			b.witness.flush()
		}
	}
	if first == nil {
		return inputs, nil
	}
	return inputs, first
}

// Verify checks one partition of a vanilla proof, as its circuit would but far faster. It
// returns the public inputs, without the constant one. Its error is that of ctx, or a
// [*Failure]. The inputs depend only on the statement, so they are returned with a failure too.
func Verify(ctx context.Context, p *vanilla.Proof, partition int) ([]fr.Element, error) {
	return run(ctx, p, partition, func(int) *builder { return newBuilder(nil, nil) })
}
