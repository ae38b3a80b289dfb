package gpu

import (
	"fmt"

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
