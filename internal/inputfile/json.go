package inputfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// Limits on the size of JSON.
const (
	maxJSONSize   = 64 << 20
	maxJSONStream = 16 << 20 // whose size shows only once so much is in memory
)

const jsonSpace = " \t\r\n"

// ReadJSON returns r as UTF-8, if it passes [CheckJSON]. size is -1 if it is not known.
//
// want words the error for a file that is not JSON.
func ReadJSON(r io.Reader, size int64, want Kind) ([]byte, error) {
	buffered := bufio.NewReader(r)
	head, _ := buffered.Peek(HeadSize)
	kind := Describe(head)
	if kind != "" && kind != List && kind != OtherJSON {
		return nil, WrongKind(head, want)
	}
	limit := int64(maxJSONSize)
	if size < 0 {
		limit = maxJSONStream
	}
	// A large file is checked once without being kept, so that a refusal takes little memory.
	if file, ok := r.(io.ReaderAt); ok && maxJSONStream < size && size <= maxJSONSize {
		if err := checkStreamLimits(Text(io.NewSectionReader(file, 0, size))); err != nil {
			return nil, err
		}
	}
	text, err := ReadAtMost(Text(buffered), size, limit)
	if err == nil {
		text = bytes.TrimRight(text, "\x00"+jsonSpace) // rapidsnark used to write out its whole buffer
		err = CheckJSON(text)
	}
	switch {
	case err == nil:
		return text, nil
	case size < 0 && errors.Is(err, errTooLarge):
		err = fmt.Errorf("%w for a pipe; a file may have %d MiB", err, maxJSONSize>>20)
	case kind == "":
		return nil, fmt.Errorf("it is not %s: %w", want, err)
	}
	return nil, err
}

// ReadJSONFile is [ReadJSON] for a file or a pipe.
func ReadJSONFile(path string, want Kind) ([]byte, error) {
	return Read(path, func(r io.Reader, size int64) ([]byte, error) { return ReadJSON(r, size, want) })
}

// JSONTokens returns a decoder that reads text in place. Like encoding/json, it
// takes strings that are not valid UTF-8. Its errors may quote the text, so
// use it on what has passed [CheckJSON].
func JSONTokens(text []byte, options ...jsontext.Options) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(text), append(options, jsontext.AllowInvalidUTF8(true))...)
}

// CheckJSON returns an error unless text is one JSON value within the limits.
// An object may repeat a name. The error quotes nothing, since the text may be secret.
func CheckJSON(text []byte) error {
	tokens := JSONTokens(text, jsontext.AllowDuplicateNames(true))
	switch err := checkLimits(tokens); {
	case errors.As(err, new(limitError)):
		return err
	case err != nil:
		return SyntaxError(text, err)
	}
	if rest := bytes.TrimLeft(text[tokens.InputOffset():], jsonSpace); len(rest) > 0 {
		return invalidAt(text, len(text)-len(rest), ": something follows the first value, and a file holds one")
	}
	return nil
}

// SyntaxError says where the JSON breaks, given the error of package jsontext, without the character found there.
func SyntaxError(text []byte, err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("it is cut short: its JSON does not end")
	}
	offset := int(syntax.ByteOffset)
	starts := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(p string) bool { return bytes.HasPrefix(text[offset:], []byte(p)) })
	}
	hint := ""
	switch {
	case starts("/", "#"):
		hint = ": JSON has no comments"
	case starts("\x00"):
		hint = ": save it as UTF-8, or as UTF-16 with a byte-order mark"
	case starts("`"):
		hint = ": remove the Markdown fence around it"
	case starts("NaN", "Inf"):
		hint = ": NaN and Infinity are no integers"
	case starts("'"):
		hint = ": JSON takes double quotes"
	case starts("x", "X") && bytes.HasSuffix(text[:offset], []byte("0")):
		hint = ": a hexadecimal number needs double quotes"
	case starts(","):
		if rest := bytes.TrimLeft(text[offset+1:], jsonSpace); bytes.IndexAny(rest, "]}") == 0 {
			offset, hint = len(text)-len(rest), ": JSON has no comma after the last element"
		}
	}
	return invalidAt(text, offset, hint)
}

func invalidAt(text []byte, offset int, hint string) error {
	before := text[:offset]
	return fmt.Errorf("it is not valid JSON at line %d, column %d%s",
		1+bytes.Count(before, []byte("\n")), offset-bytes.LastIndexByte(before, '\n'), hint)
}
