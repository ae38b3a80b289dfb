package inputfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// Limits on the shape of JSON.
const (
	maxDepth  = 64
	maxToken  = 64 << 10 // of a string or a number
	maxFields = 1 << 20  // in all objects together
)

type limitError struct{ error }

var (
	errTooDeep       = limitError{fmt.Errorf("it is nested more than %d deep", maxDepth)}
	errLongToken     = limitError{fmt.Errorf("it has a string or a number over the limit of %d KiB", maxToken>>10)}
	errTooManyFields = limitError{fmt.Errorf("it has more than %d fields", maxFields)}
)

// checkLimits reads one value. Its error is a limitError, or the decoder's.
func checkLimits(tokens *jsontext.Decoder) error {
	for fields := 0; ; {
		var scalar jsontext.Value
		var err error
		if kind := tokens.PeekKind(); kind == '"' || kind == '0' {
			scalar, err = tokens.ReadValue()
		} else {
			_, err = tokens.ReadToken()
		}
		depth := tokens.StackDepth()
		if kind, length := tokens.StackIndex(depth); kind == '{' && length%2 == 1 {
			fields++
		}
		switch {
		case err != nil:
			return err
		case depth > maxDepth:
			return errTooDeep
		case len(scalar) > maxToken:
			return errLongToken
		case fields > maxFields:
			return errTooManyFields
		case depth == 0:
			return nil
		}
	}
}

// checkStreamLimits returns an error if r passes a limit, and keeps little of it
// in memory. It leaves any other fault to [CheckJSON].
func checkStreamLimits(r io.Reader) error {
	input := &tokenReader{source: bufio.NewReader(r)}
	input.tokens = jsontext.NewDecoder(input, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if limit, ok := errors.AsType[limitError](checkLimits(input.tokens)); ok {
		return limit
	}
	return nil
}

// tokenReader bounds the buffer of the decoder that it feeds, which would
// otherwise grow to hold any token and all the white space before it.
type tokenReader struct {
	source *bufio.Reader
	tokens *jsontext.Decoder
}

func (r *tokenReader) Read(p []byte) (int, error) {
	unfinished := bytes.TrimLeft(r.tokens.UnreadBuffer(), jsonSpace+",:")
	if len(unfinished) > maxToken {
		return 0, errLongToken
	}
	for between := len(unfinished) == 0; between; {
		ahead, _ := r.source.Peek(r.source.Size())
		spaces, _ := r.source.Discard(len(ahead) - len(bytes.TrimLeft(ahead, jsonSpace)))
		between = spaces > 0
	}
	return r.source.Read(p)
}
