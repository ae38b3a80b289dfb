package filecoin

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr"
	"github.com/go-json-experiment/json"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/cuzkv1"
	"github.com/provegraph/provegraph/internal/filecoin/sector"
	"github.com/provegraph/provegraph/internal/filecoin/vanilla"
)

// DecodeRequest reads cuzk's SubmitProofRequest in protobuf's binary form. Its errors are
// those of [ReadRequest].
func DecodeRequest(wire []byte) (*Request, error) {
	message := new(cuzkv1.SubmitProofRequest)
	if proto.Unmarshal(wire, message) != nil {
		return nil, &groth16.InputError{Err: errors.New("it is not a SubmitProofRequest")}
	}
	r, err := fromMessage(message)
	return r, binfile.Blame("", err)
}

func fromMessage(m *cuzkv1.SubmitProofRequest) (*Request, error) {
	kind := sector.Kind(m.ProofKind)
	if kind < sector.PoRep || kind > sector.Winning {
		return nil, fmt.Errorf("its proof_kind is %d, and must be from 1 to 4", m.ProofKind)
	}
	registered, err := sector.Register(kind, m.RegisteredProof)
	switch {
	case err != nil:
		return nil, fmt.Errorf("registered_proof: %w", err)
	case kind == sector.PoRep:
		return sealOf(m, registered)
	}
	p := &vanilla.Proof{Registered: registered}
	element := func(name string, value []byte) fr.Element {
		e, cause := vanilla.Element(value)
		if cause != nil {
			err = cmp.Or(err, fmt.Errorf("%s: %w", name, cause))
		}
		return e
	}
	if kind == sector.Snap {
		p.Update = vanilla.Update{CommROld: element("comm_r_old", m.CommROld), CommRNew: element("comm_r_new", m.CommRNew), CommDNew: element("comm_d_new", m.CommDNew)}
	} else {
		p.PoSt.Randomness = [32]byte(sector.Bytes(element("randomness", m.Randomness)))
	}
	if kind == sector.Window {
		p.PoSt.Partition = uint64(m.PartitionIndex)
	}
	pieces := m.VanillaProofs
	if len(pieces) == 0 && len(m.VanillaProof) > 0 {
		pieces = [][]byte{m.VanillaProof}
	}
	if err = cmp.Or(checkSize(m.SectorSize, p), err); err != nil {
		return nil, err
	}
	return newRequest(p, m.MinerId, m.SectorNumber), p.ReadPieces(pieces)
}

func sealOf(m *cuzkv1.SubmitProofRequest, registered sector.Registered) (r *Request, _ error) {
	fields, err := fieldsOf(m.VanillaProof)
	if err == nil {
		r, err = readFirstPhase(m.VanillaProof, fields)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("vanilla_proof: %w", err)
	case m.RegisteredProof != 0 && registered != r.proof.Registered: // zero is also what a client leaves out
		return nil, fmt.Errorf("its registered_proof is %s, but its first phase is for %s", registered.SealName(), r.proof.SealName())
	}
	r.miner, r.number = m.MinerId, cmp.Or(m.SectorNumber, r.number)
	return r, checkSize(m.SectorSize, r.proof)
}

// Encode undoes [DecodeRequest].
func (r *Request) Encode() ([]byte, error) { return r.marshal(proto.Marshal) }

// MarshalJSON writes the request as cuzk's SubmitProofRequest.
func (r *Request) MarshalJSON() ([]byte, error) { return r.marshal(protojson.Marshal) }

func (r *Request) marshal(encode func(proto.Message) ([]byte, error)) (_ []byte, err error) {
	p := r.proof
	m := &cuzkv1.SubmitProofRequest{
		ProofKind: cuzkv1.ProofKind(p.Kind), SectorSize: uint64(p.Size), RegisteredProof: p.Number, MinerId: r.miner, SectorNumber: r.number,
	}
	switch {
	case r.end-r.first < p.Partitions():
		return nil, errors.New("the request has only one of its partitions")
	case p.Kind == sector.PoRep:
		e := envelope{SectorNum: r.number, SectorSize: m.SectorSize}
		if e.Phase1Out, err = vanilla.WriteSeal(p); err == nil {
			m.VanillaProof, err = json.Marshal(e)
		}
	case p.Kind == sector.Snap:
		m.VanillaProofs, m.CommROld = p.Pieces(), sector.Bytes(p.Update.CommROld)
		m.CommRNew, m.CommDNew = sector.Bytes(p.Update.CommRNew), sector.Bytes(p.Update.CommDNew)
	default:
		m.VanillaProofs, m.Randomness, m.PartitionIndex = p.Pieces(), p.PoSt.Randomness[:], uint32(p.PoSt.Partition)
	}
	if err != nil {
		return nil, err
	}
	return encode(m)
}
