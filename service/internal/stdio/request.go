package stdio

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
)

type request struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	// Key, Calculator and Path are paths. Path or Data is the input of a proof.
	Key        string `json:"key"`
	Calculator string `json:"calculator"`
	Path       string `json:"path"`
	Data       []byte `json:"data"`
	// These are JSON texts.
	VerificationKey string `json:"verificationKeyJson"`
	Proof           string `json:"proofJson"`
	Public          string `json:"publicJson"`

	id    int64
	fault error // why only the id can be used
}

// readRequest returns an error if not even an id can be read, and [io.EOF] at the end. It passes on
// none of the decoder's words, which may quote a secret.
func readRequest(requests *json.Decoder) (r request, _ error) {
	err := requests.Decode(&r) // which reads the other fields after a bad one
	if err == io.EOF {
		return r, err
	}
	id, unknown := strconv.ParseInt(string(r.ID), 10, 64)
	if unknown != nil {
		return r, errors.New("it is not a sequence of whole JSON requests, each with an integer id")
	}
	r.id = id
	switch mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); {
	case ok && mistyped.Field != "data":
		r.fault = fmt.Errorf("%s is not a string", mistyped.Field)
	case err != nil:
		r.fault = errors.New("data is not a string in base64")
	case !slices.Contains([]string{"prove", "verify", "witness", "calldata", "store", "part", "cancel"}, r.Method):
		r.fault = fmt.Errorf("there is no method %.20q", r.Method)
	}
	return r, nil
}
