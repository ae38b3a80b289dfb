package machine

import (
	"slices"

	"github.com/provegraph/provegraph/stages/calculator/internal/wasm"
)

// copierBatch is how many values fill the copier's one page of memory.
const copierBatch = pageSize / scalarSize

// copierCode assembles a module that fetches a run of the witness. A calculator
// gives one value a call, and each call from Go starts a goroutine to watch the
// context, which costs far more than the value does.
//
//	(import "c" "getWitness" (func $get (param i32)))
//	(import "c" "readSharedRWMemory" (func $word (param i32) (result i32)))
//	(memory 1)
//	(func (export "copy") (param $i i32) (param $end i32) (local $to i32)
//	  do { $get($i); for w in 0..8 { memory[$to + 4w] = $word(w) }; $to += 32 } while (++$i < $end))
func copierCode() []byte {
	const (
		loop, end, branchIf, call     = 0x03, 0x0b, 0x0d, 0x10
		get, set, tee, store          = 0x20, 0x21, 0x22, 0x36
		constant, below, add          = 0x41, 0x49, 0x6a
		i32, void, function           = 0x7f, 0x40, 0x60
		getWitness, readWord, copyRun = 0, 1, 2 // functions, each with the type of its number
		index, limit, to              = 0, 1, 2 // locals
		wordAligned                   = 2
	)
	body := []byte{1, 1, i32, loop, void, get, index, call, getWitness}
	for w := range byte(scalarSize / 4) {
		body = append(body, get, to, constant, w, call, readWord, store, wordAligned, 4*w)
	}
	body = append(body,
		get, to, constant, scalarSize, add, set, to,
		get, index, constant, 1, add, tee, index, get, limit, below, branchIf, 0, end, end)

	// Every length is under 128, and so takes one byte.
	sized := func(b []byte) []byte { return append([]byte{byte(len(b))}, b...) }
	name := func(s string) []byte { return sized([]byte(s)) }
	section := func(id byte, entries ...[]byte) []byte {
		return append([]byte{id}, sized(append([]byte{byte(len(entries))}, slices.Concat(entries...)...))...)
	}
	return slices.Concat([]byte("\x00asm\x01\x00\x00\x00"),
		section(wasm.TypeSection, []byte{function, 1, i32, 0}, []byte{function, 1, i32, 1, i32}, []byte{function, 2, i32, i32, 0}),
		section(wasm.ImportSection,
			slices.Concat(name("c"), name("getWitness"), []byte{0, getWitness}),
			slices.Concat(name("c"), name("readSharedRWMemory"), []byte{0, readWord})),
		section(wasm.FunctionSection, []byte{copyRun}),
		section(wasm.MemorySection, []byte{0, 1}),
		section(wasm.ExportSection, append(name("copy"), 0, copyRun)),
		section(wasm.CodeSection, sized(body)))
}
