package stages

import (
	"context"
	"slices"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
)

// inUse returns those of the witness's queries that the key has points for, in the order that shares most sorts.
func inUse(key *gpu.Key, queries []gpu.Query) []gpu.Query {
	return slices.DeleteFunc([]gpu.Query{gpu.A, gpu.L, gpu.B1, gpu.B2}, func(q gpu.Query) bool {
		return !slices.Contains(queries, q) || q == gpu.B1 && !key.Groth16().HasB1()
	})
}

// sumEach returns the sums of some queries for each of a batch's members. msm takes the names of
// their point sets, and returns each member's sums in that order.
func sumEach(queries []gpu.Query, msm func(sets ...string) ([][]curve.Point, error)) ([]gpu.Sums, error) {
	var sets []string
	for _, q := range queries {
		sets = append(sets, q.String())
	}
	points, err := msm(sets...)
	if err != nil {
		return nil, err
	}
	all := make([]gpu.Sums, len(points))
	for member := range all {
		all[member] = gpu.Sums{}
		for i, q := range queries {
			all[member][q] = points[member][i]
		}
	}
	return all, nil
}

// sums runs the MSMs of some queries for each member's terms. Several members must each have all of a vector's.
func sums(ctx context.Context, slot *gpu.Slot, queries []gpu.Query, terms ...device.Terms) ([]gpu.Sums, error) {
	return sumEach(queries, func(sets ...string) ([][]curve.Point, error) {
		if len(sets) == 0 { // as in a tail stage that has only B1, which the key lacks
			return make([][]curve.Point, len(terms)), nil
		}
		if len(terms) > 1 {
			return slot.MSMAll(ctx, each(terms, func(t device.Terms) device.Vector { return t.Scalars }), sets...)
		}
		points, err := slot.MSM(ctx, terms[0], sets...) // which needs no stack, and yields the slot to urgent work
		return [][]curve.Point{points}, err
	})
}
