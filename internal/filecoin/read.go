package filecoin

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/cuzkv1"
	"github.com/provegraph/provegraph/internal/filecoin/vanilla"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// maxRequest holds a PoRep's first phase with every byte on an indented line of its own.
const maxRequest = 1 << 30

// ReadRequest reads a file or a pipe with JSON in one of three forms:
//
//   - the output of a PoRep's first phase;
//   - that output in the envelope that Lotus and Curio give it, with Phase1Out in base64;
//   - cuzk's SubmitProofRequest, for any kind of proof.
//
// Its error is a [*groth16.InputError], which quotes nothing of the vanilla proof.
func ReadRequest(path string) (*Request, error) { return binfile.Stream(path, readRequest) }

// readRequest also takes one of the results of [Request.Split].
func readRequest(from io.Reader, size int64) (*Request, error) {
	buffered := bufio.NewReader(from)
	head, _ := buffered.Peek(inputfile.HeadSize)
	if vanilla.IsPartition(head) {
		data, err := inputfile.ReadAtMost(buffered, size, maxRequest)
		if err != nil {
			return nil, err
		}
		p, k, err := vanilla.ReadPartition(data)
		return &Request{proof: p, first: k, end: k + 1}, err
	}
	if kind := inputfile.Describe(head); kind != "" && kind != inputfile.OtherJSON {
		return nil, inputfile.WrongKind(head, "a Filecoin request")
	}
	text, err := inputfile.ReadAtMost(inputfile.Text(buffered), size, maxRequest)
	if err != nil {
		return nil, err
	}
	fields, err := fieldsOf(text)
	switch {
	case err != nil:
		return nil, err
	case fields["proofKind"] != nil || fields["proof_kind"] != nil:
		message := new(cuzkv1.SubmitProofRequest)
		if protojson.Unmarshal(text, message) != nil {
			return nil, blameField(fields)
		}
		return fromMessage(message)
	case fields["Phase1Out"] == nil && fields["comm_r"] == nil:
		return nil, errors.New("it is not a Filecoin request: it has none of the fields proofKind, Phase1Out and comm_r")
	}
	return readFirstPhase(text, fields)
}

func fieldsOf(text []byte) (fields map[string]jsontext.Value, _ error) {
	switch err := json.Unmarshal(text, &fields); {
	case errors.Is(err, jsontext.ErrDuplicateName):
		return nil, errors.New("an object in it has the same name twice")
	case errors.As(err, new(*json.SemanticError)):
		return nil, errors.New("it is not a JSON object")
	case err != nil:
		return nil, inputfile.SyntaxError(text, err)
	}
	return fields, nil
}

// blameField finds the field that protobuf refuses, since protobuf's own error would quote it.
func blameField(fields map[string]jsontext.Value) error {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		alone, _ := json.Marshal(map[string]jsontext.Value{name: fields[name]}) // it has just been read
		if protojson.Unmarshal(alone, new(cuzkv1.SubmitProofRequest)) != nil {
			return fmt.Errorf("the field %.40q is not one of SubmitProofRequest's, or its value is not of that field's type", name)
		}
	}
	return errors.New("it has a field under both of its names")
}

// envelope is how Lotus and Curio wrap a first phase.
type envelope struct {
	SectorNum  uint64
	Phase1Out  []byte
	SectorSize uint64
}

// readFirstPhase takes one with or without its envelope.
func readFirstPhase(text []byte, fields map[string]jsontext.Value) (*Request, error) {
	e := envelope{Phase1Out: text}
	if fields["Phase1Out"] != nil {
		e = (envelope{})
		if json.Unmarshal(text, &e) != nil {
			return nil, errors.New("its Phase1Out must be base64, and its SectorNum and SectorSize whole numbers")
		}
	}
	p, err := vanilla.ReadSeal(e.Phase1Out)
	if err != nil {
		return nil, fmt.Errorf("the first phase's output: %w", err)
	}
	return newRequest(p, 0, e.SectorNum), checkSize(e.SectorSize, p)
}

// checkSize takes zero for a size that is not given.
func checkSize(size uint64, p *vanilla.Proof) error {
	if size != 0 && size != uint64(p.Size) {
		return fmt.Errorf("its sector size is %d bytes, but its registered proof is for %v", size, p.Size)
	}
	return nil
}
