package filecoin

import (
	"context"
	"errors"
	"fmt"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/bellman"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/filecoin/circuit"
	"github.com/provegraph/provegraph/internal/filecoin/example"
	"github.com/provegraph/provegraph/internal/filecoin/sector"
	"github.com/provegraph/provegraph/internal/filecoin/vanilla"
	"github.com/provegraph/provegraph/internal/units"
)

// A Request is a statement with its vanilla proof. It is safe for concurrent use.
type Request struct {
	proof *vanilla.Proof
	// miner is zero if the request does not say whose sector it is.
	miner, number uint64
	// The request has the partitions from first up to end, which are all unless it was split.
	first, end int
}

func newRequest(p *vanilla.Proof, miner, number uint64) *Request {
	return &Request{proof: p, miner: miner, number: number, end: p.Partitions()}
}

// Example returns a valid request for a sector that was never sealed. It is as much work to
// prove as a real one. Each seed gives another, and the same one every time.
func Example(c sector.Circuit, seed uint64) *Request {
	return newRequest(example.New(c.Current(), seed), example.Miner, seed)
}

// Circuit returns the circuit that proves the request.
func (r *Request) Circuit() sector.Circuit { return r.proof.Circuit }

// Split returns each partition as an input that the family from [FamilyOf] can prove by
// itself. Its error is that of [Request.Check] for a replica of another sector, since the
// partitions do not say whose they are.
func (r *Request) Split() (inputs [][]byte, err error) {
	for k := r.first; k < r.end; k++ {
		inputs = append(inputs, r.proof.WritePartition(k))
	}
	return inputs, r.checkOwner()
}

// Check verifies the vanilla proof, which takes a fraction of the time of synthesis. If it is
// wrong, the error is a [*family.UnsatisfiedError] that names the partition, the challenge
// and the check that failed.
func (r *Request) Check(ctx context.Context) error {
	err := r.checkOwner()
	for k := r.first; k < r.end && err == nil; k++ {
		_, err = circuit.Verify(ctx, r.proof, k)
	}
	return blameVanilla(err)
}

// checkOwner compares a PoRep's replica id with the one that the network will derive.
func (r *Request) checkOwner() error {
	if s := &r.proof.Seal; r.Circuit().Kind == sector.PoRep && r.miner != 0 && s.ReplicaID != r.proof.ReplicaID(r.miner, r.number, s.Ticket, s.CommD) {
		return &family.UnsatisfiedError{Err: fmt.Errorf("the replica id is not that of miner %d's sector %d, with this ticket and comm_d", r.miner, r.number)}
	}
	return nil
}

func blameVanilla(err error) error {
	if failure, ok := errors.AsType[*circuit.Failure](err); ok {
		return &family.UnsatisfiedError{Err: failure}
	}
	return err
}

// Counts describe a circuit, with the sizes of one partition.
type Counts struct {
	Circuit     string `json:"circuit"`
	Partitions  int    `json:"partitions"`
	Constraints int    `json:"constraints"`
	// Inputs counts the public inputs and the constant one.
	Inputs  int `json:"inputs"`
	Private int `json:"private_variables"`
	// WitnessBytes is the size of a packed witness.
	WitnessBytes int64 `json:"witness_bytes"`
}

// Text is the report of a request whose constraints hold.
func (c Counts) Text() string {
	return fmt.Sprintf(`OK: every constraint holds
circuit      %s
partitions   %d

Each partition has:
constraints  %d
inputs       %d, with the constant one
private      %d variables
witness      %s
`, c.Circuit, c.Partitions, c.Constraints, c.Inputs, c.Private, units.Bytes(c.WitnessBytes))
}

// CheckConstraints synthesizes each partition and evaluates every constraint, without a key.
// Its errors are those of [Request.Check].
func (r *Request) CheckConstraints(ctx context.Context) (Counts, error) {
	if err := r.Check(ctx); err != nil {
		return Counts{}, err
	}
	s := circuit.Record(r.proof.Circuit)
	witness := make([]curve.Scalar, s.Packing.PackedLen())
	for k := r.first; k < r.end; k++ {
		if err := s.Synthesize(ctx, r.proof, k, witness); err != nil {
			return Counts{}, blameVanilla(err)
		}
		if err := s.Satisfied(ctx, witness); err != nil {
			return Counts{}, fmt.Errorf("partition %d: %w", k, err)
		}
	}
	return Counts{s.String(), s.Partitions(), s.Constraints(), s.Inputs, s.Variables - s.Inputs, int64(len(witness)) * fr.Bytes}, nil
}

// Verify checks a proof against the request's statement. The vanilla proof plays no part.
// The error for a proof that does not hold wraps [groth16.ErrInvalidProof], and that for
// another circuit's key is a [*family.KeyError].
func (r *Request) Verify(ctx context.Context, vk *groth16.VerifyingKey, proof []byte) error {
	if err := r.checkOwner(); err != nil {
		return fmt.Errorf("%w: %v", groth16.ErrInvalidProof, err)
	}
	public := make([][]curve.Scalar, r.end-r.first)
	for i := range public {
		inputs, _ := circuit.Verify(ctx, r.proof, r.first+i)
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if len(inputs)+1 != vk.IC.Len() {
			cause := fmt.Errorf("the verifying key is for another circuit: it has %d inputs, and %v has %d", vk.IC.Len(), r.Circuit(), len(inputs)+1)
			return &family.KeyError{Err: &groth16.InputError{Err: cause}}
		}
		for _, input := range inputs {
			public[i] = append(public[i], input.Bits())
		}
	}
	return bellman.Verify(vk, public, proof)
}
