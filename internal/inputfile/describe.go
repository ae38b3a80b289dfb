package inputfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"

	"golang.org/x/text/transform"
)

// HeadSize is how much of a file [Describe] looks at.
const HeadSize = 1024

// Kind is a kind of file, worded to follow "it is".
type Kind string

// The kinds that this module reads.
const (
	Key         Kind = "a proving key (.zkey)"
	Witness     Kind = "a witness (.wtns)"
	Constraints Kind = "a constraint system (.r1cs)"
	Wasm        Kind = "a WebAssembly program (.wasm)"
	Graph       Kind = "a circom-witnesscalc graph"
	List        Kind = "a JSON list"
	KeyChunk    Kind = "a piece of a chunked proving key (.zkeyb to .zkeyk)"
	Ceremony    Kind = "a powers-of-tau file (.ptau)"
	Prepared    Kind = "a file of prepared points"
	Source      Kind = "a circuit's source (.circom)"
	OtherJSON   Kind = "a JSON object"
)

const (
	bytecode   Kind = "bytecode for circom-witnesscalc's virtual machine"
	rustGraph  Kind = "a graph from circom-witness-rs"
	lfsPointer Kind = "a Git LFS pointer"
	html       Kind = "an HTML or XML page"
	gzip       Kind = "a gzip file"
	zip        Kind = "a zip archive"
	zstd       Kind = "a zstd file"
	xz         Kind = "an xz file"
	empty      Kind = "empty"
)

var magics = map[string]Kind{
	"zkey":                     Key,
	"wtns":                     Witness,
	"r1cs":                     Constraints,
	"ptau":                     Ceremony,
	"provegraph.p":             Prepared,
	"zky":                      KeyChunk,
	"\x00asm":                  Wasm,
	"wtns.graph.":              Graph,
	"wtns.vm.":                 bytecode,
	"wtns.cvm.":                bytecode,
	"\x1f\x8b":                 gzip,
	"PK\x03\x04":               zip,
	"\x28\xb5\x2f\xfd":         zstd,
	"\xfd7zXZ\x00":             xz,
	"version https://git-lfs.": lfsPointer,
}

var remedies = map[Kind]string{
	bytecode:   "use the circuit's .wasm or its graph",
	rustGraph:  "use the circuit's .wasm, or build its graph with circom-witnesscalc",
	Source:     "compile it with circom first",
	lfsPointer: "run `git lfs pull` to fetch the real file",
	html:       "the download probably failed",
	gzip:       "unpack it first",
	zip:        "unpack it first",
	zstd:       "unpack it first",
	xz:         "unpack it first",
}

// Describe says what kind of file starts with head, or returns "".
func Describe(head []byte) Kind {
	head = head[:min(len(head), HeadSize)]
	var longest string // a graph's magic starts with a witness's
	for magic := range magics {
		if len(magic) > len(longest) && bytes.HasPrefix(head, []byte(magic)) {
			longest = magic
		}
	}
	if longest != "" {
		return magics[longest]
	}
	// That crate's graph has no magic. It starts with the count of its nodes, and the constant 1 in either of two kinds of node.
	if _, n := binary.Uvarint(head); n > 0 && n < len(head) && head[n]-1 <= 1 && bytes.HasPrefix(head[n+1:], []byte{0: 32, 1: 1, 32: 0}) {
		return rustGraph
	}
	decoded, _, _ := transform.Bytes(toUTF8(), head)
	switch text := strings.TrimSpace(string(decoded)); {
	case text == "" && len(head) < HeadSize:
		return empty
	case strings.Contains(text, "\x00\x00"): // gnark's systems start with their length, whose first byte may be any character
		return ""
	case strings.HasPrefix(text, "<"):
		return html
	case strings.HasPrefix(text, "["):
		return List
	case strings.HasPrefix(text, "{"):
		return OtherJSON
	case strings.Contains(text, "pragma circom"):
		return Source
	}
	return ""
}

// WrongKind returns the error for a file that starts with head and is not the
// kind wanted. It quotes nothing from the file.
func WrongKind(head []byte, want Kind) error {
	switch got := Describe(head); {
	case got == "" || got == want:
		return fmt.Errorf("it is not %s", want)
	case remedies[got] != "":
		return fmt.Errorf("it is %s, not %s: %s", got, want, remedies[got])
	default:
		return fmt.Errorf("it is %s, not %s", got, want)
	}
}
