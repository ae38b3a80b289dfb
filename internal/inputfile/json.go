package inputfile

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// ReadJSON returns r as UTF-8, if it is valid JSON within the limits. size is
// -1 if it is not known. Its errors quote nothing, since the text may be secret.
//
// want words the error for another kind of file. JSON is passed whatever it
// looks like: a circuit's input may have the fields of a proof.
func ReadJSON(r io.Reader, size int64, want Kind) ([]byte, error) {
	buffered := bufio.NewReader(r)
	head, _ := buffered.Peek(HeadSize)
	kind := Describe(head)
	if !slices.Contains([]Kind{"", Proof, VerifyingKey, Public, OtherJSON}, kind) {
		return nil, WrongKind(head, want)
	}
	text, err := readWithinLimits(r, buffered, size)
	if err == nil {
		err = checkSyntax(text)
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

// readWithinLimits goes through a large file once without keeping it, so that a
// refusal takes no memory wherever its cause lies. buffered is reading from r.
func readWithinLimits(r, buffered io.Reader, size int64) ([]byte, error) {
	if size < 0 {
		return ReadAtMost(&shapeChecker{Reader: Text(buffered)}, size, maxJSONStream)
	}
	file, ok := r.(io.ReaderAt)
	if !ok || size <= maxJSONStream || size > maxJSONSize {
		return ReadAtMost(&shapeChecker{Reader: Text(buffered)}, size, maxJSONSize)
	}
	if _, err := io.Copy(io.Discard, &shapeChecker{Reader: Text(io.NewSectionReader(file, 0, size))}); err != nil {
		return nil, Cause(err)
	}
	return ReadAtMost(Text(buffered), size, maxJSONSize)
}

// checkSyntax says where the JSON breaks, without the character found there.
func checkSyntax(text []byte) error {
	if json.Valid(text) {
		return nil
	}
	syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(struct{})))
	if !ok || strings.Contains(syntax.Error(), "unexpected end") {
		return errors.New("it is cut short: its JSON does not end")
	}
	before, at := text[:syntax.Offset-1], text[syntax.Offset-1]
	hint := ""
	switch {
	case strings.Contains(syntax.Error(), "after top-level value"):
		hint = ": something follows the first value, and a file holds one"
	case at == '/' || at == '#':
		hint = ": JSON has no comments"
	case at == '`':
		hint = ": remove the Markdown fence around it"
	case bytes.HasPrefix(text[len(before):], []byte("NaN")) || bytes.HasPrefix(text[len(before):], []byte("Inf")):
		hint = ": NaN and Infinity are no integers"
	case at == '\'':
		hint = ": JSON takes double quotes"
	case (at == 'x' || at == 'X') && bytes.HasSuffix(before, []byte("0")):
		hint = ": a hexadecimal number needs double quotes"
	case (at == ']' || at == '}') && bytes.HasSuffix(bytes.TrimSpace(before), []byte(",")):
		hint = ": JSON has no comma after the last element"
	}
	return fmt.Errorf("it is not valid JSON at line %d, column %d%s",
		1+bytes.Count(before, []byte("\n")), len(before)-bytes.LastIndexByte(before, '\n'), hint)
}
