package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/family"
	"github.com/provegraph/provegraph/internal/filecoin"
	"github.com/provegraph/provegraph/internal/gnark/files"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// fileKind recognises, by their contents, the files that an output may replace.
type fileKind struct {
	name string                                  // worded to follow "replaces only"
	is   func(context.Context, family.File) bool // nil for none
}

func (k fileKind) matches(ctx context.Context, path string) bool {
	if k.is == nil || !hasContents(path) {
		return false
	}
	file, err := peek(path)
	return err == nil && k.is(ctx, file)
}

var (
	proofKind    = fileKind{"a proof", isProof}
	publicKind   = fileKind{"public signals", isPublic}
	witnessKind  = described(inputfile.Witness)
	preparedKind = described(inputfile.Prepared)
	pageKind     = marked("a page from timeline", "· provegraph timeline</title>")
	tunedKind    = marked("settings from tune", tunedHeader)
	exampleKind  = marked("an example request", `{"proofKind":`)

	traceKind = fileKind{"a trace", func(_ context.Context, f family.File) bool {
		return bytes.HasPrefix(f.Head, []byte(`{"resourceSpans":`))
	}}
	developmentKeyKind = fileKind{"a development key from setup", func(_ context.Context, f family.File) bool {
		return circom.IsDevelopmentKey(f.Path)
	}}
)

func described(kind inputfile.Kind) fileKind {
	return fileKind{string(kind), func(_ context.Context, f family.File) bool { return inputfile.Describe(f.Head) == kind }}
}

func marked(name, mark string) fileKind {
	return fileKind{name, func(_ context.Context, f family.File) bool { return bytes.Contains(f.Head, []byte(mark)) }}
}

// isProof allows no other field, since a circuit's input may have a proof among its signals.
func isProof(ctx context.Context, file family.File) bool {
	var proof struct {
		A               json.RawMessage `json:"pi_a"`
		B               json.RawMessage `json:"pi_b"`
		C               json.RawMessage `json:"pi_c"`
		Protocol, Curve string
	}
	if decodes(file.Path, &proof) {
		return proof.A != nil && proof.Protocol != ""
	}
	d := describeBinary(ctx, file)
	return d != nil && strings.HasSuffix(d.Kind, " proof")
}

func isPublic(ctx context.Context, file family.File) bool {
	if decodes(file.Path, new([]json.Number)) {
		return true
	}
	d := describeBinary(ctx, file)
	isSecret := func(f family.Fact) bool { return f.Field == "secret_inputs" && f.Value > 0 }
	return d != nil && strings.HasSuffix(d.Kind, " witness") && !slices.ContainsFunc(d.Facts, isSecret)
}

// publicLike is publicKind once the new signals are known. A witness in JSON
// is a list too, but it starts with 1 and is longer than its public signals.
func publicLike(signals []byte) fileKind {
	return fileKind{"public signals, and this may be a witness", func(_ context.Context, f family.File) bool {
		var old []json.Number
		return !decodes(f.Path, &old) || len(old) <= bytes.Count(signals, []byte(","))+1 || old[0] != "1"
	}}
}

// sameKey is the kind of the files that hold one verification key, which may be nil.
func sameKey(name string, vk *groth16.VerifyingKey) fileKind {
	return fileKind{name, func(_ context.Context, f family.File) bool {
		old, err := circom.ReadVerifyingKey(f.Path)
		if err != nil || vk == nil {
			return false
		}
		old.Development = vk.Development // which only a .zkey of the first releases shows
		return reflect.DeepEqual(old, vk)
	}}
}

// decodes reports whether a file is JSON that has no more than the value's fields.
func decodes[T any](path string, value *T) bool {
	text, err := inputfile.ReadJSONFile(path, "JSON")
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	return err == nil && decoder.Decode(value) == nil
}

// describeBinary knows the families whose files have no magic. It returns nil for any other file.
func describeBinary(ctx context.Context, file family.File) *family.Description {
	silenceGnark()
	for _, f := range []family.Family{files.Family{}, filecoin.Family{}} {
		if d, err := f.Inspect(ctx, file); d != nil && err == nil {
			return d
		}
	}
	return nil
}
