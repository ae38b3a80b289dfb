package gpu

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/internal/layout"
	"github.com/provegraph/provegraph/internal/prepared"
)

// A FastPath is a way to save work that some keys, devices and graphs allow.
type FastPath string

// The fast paths.
const (
	// PreparedPoints take the place of the key's H and L, and its form becomes [groth16.PreparedRows].
	PreparedPoints FastPath = "prepared points"
	// PackedWitness keeps each witness in the form of the key's Packing, on the host and on the card.
	PackedWitness FastPath = "packed witness"
	// SkippedB1 leaves the query B1 out of the key.
	SkippedB1 FastPath = "skipped B in G1"
	// Batches let small partitions share their kernel launches.
	Batches FastPath = "batches"
)

// String returns the name. It makes a FastPath a capability that a stage can declare.
func (f FastPath) String() string { return string(f) }

// Reasons say why fast paths are off. One that has no reason is on.
type Reasons map[FastPath]string

// A Plan says how the proofs of a key are made. It is fixed when the key loads.
type Plan struct {
	// Form is that of the quotient.
	Form groth16.QuotientForm
	// BatchSize is the most partitions that a stage takes together.
	BatchSize int
	Off       Reasons
}

// Takes reports whether a fast path is on.
func (p Plan) Takes(f FastPath) bool { return p.Off[f] == "" }

// Without returns the plan with more fast paths off. A path that is off already keeps its reason.
func (p Plan) Without(more Reasons) Plan {
	off := Reasons{}
	for _, reasons := range []Reasons{more, p.Off} {
		for f, reason := range reasons {
			off[f] = cmp.Or(reason, off[f])
		}
	}
	maps.DeleteFunc(off, func(_ FastPath, reason string) bool { return reason == "" })
	p.Off = off
	if !p.Takes(Batches) {
		p.BatchSize = 1
	}
	return p
}

// String has a line for the quotient's form, and one for each fast path.
func (p Plan) String() string {
	lines := []string{"quotient: " + p.Form.String()}
	for _, f := range []FastPath{PreparedPoints, PackedWitness, SkippedB1, Batches} {
		switch {
		case !p.Takes(f):
			lines = append(lines, fmt.Sprintf("%v: off, because %s", f, p.Off[f]))
		case f == Batches:
			lines = append(lines, fmt.Sprintf("%v: on, of up to %d", f, p.BatchSize))
		default:
			lines = append(lines, fmt.Sprintf("%v: on", f))
		}
	}
	return strings.Join(lines, "\n")
}

// PlanOf returns the plan that [Load] would make on the CPU, or on a card with room for the key. It needs no device.
func PlanOf(ctx context.Context, key *groth16.ProvingKey, onCard bool, o LoadOptions) (Plan, error) {
	plan, points, err := planOf(ctx, key, onCard, o)
	if err != nil {
		return Plan{}, err
	}
	return plan, points.Close()
}

// planOf checks the key. It also returns the key's prepared points, if they are in a file.
func planOf(ctx context.Context, key *groth16.ProvingKey, onCard bool, o LoadOptions) (_ Plan, points *prepared.Points, err error) {
	if err := inputfile.Guard(key.Validate); err != nil {
		return Plan{}, nil, &groth16.InputError{Err: err}
	}
	plan := Plan{Form: key.Form, BatchSize: batchSize(key)}
	plan = plan.Without(Reasons{PackedWitness: whyNotPacked(key, onCard), Batches: whyNotBatched(key, onCard)}).Without(o.Off)
	if key.Form == groth16.PreparedRows {
		delete(plan.Off, PreparedPoints)
	} else if plan.Takes(PreparedPoints) {
		var reason string
		points, reason, err = findPrepared(ctx, key, onCard, o)
		plan = plan.Without(Reasons{PreparedPoints: reason})
	}
	if plan.Takes(PreparedPoints) {
		plan.Form = groth16.PreparedRows
	}
	return plan, points, err
}

func whyNotPacked(key *groth16.ProvingKey, onCard bool) string {
	switch {
	case !layout.CanPack(key):
		return "the key's witnesses have no packed form"
	case !onCard:
		return "the CPU computes on whole witnesses"
	}
	return ""
}

const (
	// A batch has enough scalars to fill the largest card, and takes a few tens of milliseconds.
	batchScalars = 1 << 21
	// Beyond minBatch proofs' worth of that, one proof keeps the card busy by itself.
	minBatch, maxBatch = 4, 64
)

func batchSize(key *groth16.ProvingKey) int {
	return min(batchScalars/max(key.Variables, key.Domain.Size()), maxBatch)
}

func whyNotBatched(key *groth16.ProvingKey, onCard bool) string {
	switch {
	case !onCard:
		return "one proof keeps the CPU busy"
	case batchSize(key) < minBatch:
		return "one proof of this key keeps the card busy"
	case key.TiledA != nil:
		return "the key's matrices are in tiles"
	}
	return ""
}
