package vanilla

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/provegraph/provegraph/internal/filecoin/sector"
)

var errNotInField = errors.New("a hash or label is outside the scalar field")

// Element reads 32 little-endian bytes.
func Element(b []byte) (fr.Element, error) {
	if len(b) != fr.Bytes {
		return fr.Element{}, fmt.Errorf("it has %d bytes, and needs %d", len(b), fr.Bytes)
	}
	e, err := fr.LittleEndian.Element((*[fr.Bytes]byte)(b))
	if err != nil {
		return e, errNotInField
	}
	return e, nil
}

// rawBytes is 32 bytes, which JSON has as a list of numbers.
type rawBytes [32]byte

var errNotBytes = errors.New("it is not a list of 32 bytes")

// UnmarshalJSONFrom parses the list itself, because a request has a million of them.
func (r *rawBytes) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	text, err := decoder.ReadValue()
	if err != nil {
		return err
	}
	list, isList := bytes.CutPrefix(text[:len(text)-1], []byte("["))
	n := 0
	for number := range bytes.SplitSeq(list, []byte(",")) {
		value, err := strconv.ParseUint(string(bytes.TrimSpace(number)), 10, 8)
		if !isList || err != nil || n == len(r) {
			return errNotBytes
		}
		r[n] = byte(value)
		n++
	}
	if n < len(r) {
		return errNotBytes
	}
	return nil
}

func (r rawBytes) MarshalJSON() ([]byte, error) {
	text := make([]byte, 0, 4*len(r)+1)
	for _, b := range r {
		text = strconv.AppendUint(append(text, ','), uint64(b), 10)
	}
	text[0] = '['
	return append(text, ']'), nil
}

// element is a field element, which JSON has as its bytes.
type element fr.Element

func (e *element) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	var raw rawBytes
	if err := raw.UnmarshalJSONFrom(decoder); err != nil {
		return err
	}
	value, err := Element(raw[:])
	*e = element(value)
	return err
}

func (e element) MarshalJSON() ([]byte, error) {
	return rawBytes(sector.Bytes(fr.Element(e))).MarshalJSON()
}

func elements(values []fr.Element) []element {
	list := make([]element, len(values))
	for i, value := range values {
		list[i] = element(value)
	}
	return list
}
