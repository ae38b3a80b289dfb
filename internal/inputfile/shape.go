package inputfile

import (
	"fmt"
	"io"
)

// Limits on JSON.
const (
	maxJSONSize   = 64 << 20
	maxJSONStream = 16 << 20 // whose size shows only once so much is in memory
	maxDepth      = 64
	maxToken      = 64 << 10 // of a string or a number
	maxFields     = 1 << 20  // in all objects together
)

// shapeChecker passes JSON on, and fails where it first passes a limit, so that
// the rest is neither read nor parsed. It leaves the syntax to others.
type shapeChecker struct {
	io.Reader
	depth, token, fields int
	inString, escaped    bool
}

func (s *shapeChecker) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	for _, c := range p[:n] {
		s.token++
		switch {
		case s.escaped:
			s.escaped = false
		case s.inString:
			s.escaped, s.inString = c == '\\', c != '"'
		case c == '"':
			s.inString = true
		case c == '[' || c == '{':
			s.token, s.depth = 0, s.depth+1
		case c == ']' || c == '}':
			s.token, s.depth = 0, s.depth-1
		case c == ':':
			s.token, s.fields = 0, s.fields+1
		case c == ',' || c <= ' ':
			s.token = 0
		}
		switch {
		case s.depth > maxDepth:
			return 0, fmt.Errorf("it is nested more than %d deep", maxDepth)
		case s.token > maxToken:
			return 0, fmt.Errorf("it has a string or a number over the limit of %d KiB", maxToken>>10)
		case s.fields > maxFields:
			return 0, fmt.Errorf("it has more than %d fields", maxFields)
		}
	}
	return n, err
}
