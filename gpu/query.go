package gpu

import (
	"fmt"
	"slices"
	"strings"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
)

// Query names one of a key's five lists of points.
type Query uint8

// The queries. The witness multiplies the first four, and the quotient H.
const (
	A Query = iota
	B1
	B2
	L
	H
	queryCount
)

var queryNames = []string{"a", "b1", "b2", "l", "h"}

// WitnessQueries returns A, B1, B2 and L.
func WitnessQueries() []Query { return []Query{A, B1, B2, L} }

// sortOrder has the witness's queries so that those which can share a sort are neighbours.
var sortOrder = []Query{A, L, B1, B2}

// ParseQuery returns the query of a name that [Query.String] gives.
func ParseQuery(name string) (Query, error) {
	i := slices.Index(queryNames, strings.ToLower(name))
	if i < 0 {
		return 0, fmt.Errorf("%q is no query: there are %s", name, strings.Join(queryNames, ", "))
	}
	return Query(i), nil
}

// String returns "a", "b1", "b2", "l" or "h".
func (q Query) String() string {
	if q >= queryCount {
		return fmt.Sprintf("query %d", uint8(q))
	}
	return queryNames[q]
}

// Group returns the group of the query's points.
func (q Query) Group() curve.Group {
	if q == B2 {
		return curve.G2
	}
	return curve.G1
}

// Of returns the query in a key. H's points belong to indices from 0 on.
func (q Query) Of(key *groth16.ProvingKey) groth16.Query {
	return [...]groth16.Query{key.A, key.B1, key.B2, key.L, {Points: key.H}}[q]
}

// Sums holds a sum for each of some queries.
type Sums map[Query]curve.Point

// InUse returns those of the witness's queries that the key has points for, in the order that shares most sorts.
func (k *Key) InUse(queries []Query) []Query {
	return slices.DeleteFunc(slices.Clone(sortOrder), func(q Query) bool { return !slices.Contains(queries, q) || q == B1 && !k.key.HasB1() })
}

// SumEach returns the sums of some queries for each of a batch's members. msm takes the names of
// their point sets, and returns each member's sums in that order.
func SumEach(queries []Query, msm func(sets ...string) ([][]curve.Point, error)) ([]Sums, error) {
	var sets []string
	for _, q := range queries {
		sets = append(sets, q.String())
	}
	points, err := msm(sets...)
	if err != nil {
		return nil, err
	}
	all := make([]Sums, len(points))
	for member := range all {
		all[member] = Sums{}
		for i, q := range queries {
			all[member][q] = points[member][i]
		}
	}
	return all, nil
}
