// Package cache keeps what is slow to derive from files, such as a compiled circuit, from one
// process to the next. It must never be given a witness or any other secret.
//
// An entry is a directory, whose name is the digest of its kind, its sources and the running program.
// Large arrays lie in it as they do in memory, so nothing is parsed. They are read on every processor and
// checked against their sums. They are not mapped: the sums need every page anyway, and
// a mapped file that is cut short or overwritten later would crash the process or change its results.
//
// Nothing here fails. An entry that is missing or damaged is not found, and one that cannot be written is left out.
package cache

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/provegraph/provegraph/internal/arith"
)

// Dir returns where the commands keep their cache, or "".
func Dir() string {
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "provegraph", "derived")
}

// program tells this build from any other, whose code or types may differ.
var program = sync.OnceValue(func() string {
	build, _ := debug.ReadBuildInfo()
	path, _ := os.Executable()
	if info, err := os.Stat(path); err == nil { // a changed working tree is not in the build's description
		return fmt.Sprint(build, info.Size(), info.ModTime().UnixNano())
	}
	return fmt.Sprint(build)
})

// An Entry is the place of one value in a cache. The zero value keeps nothing.
type Entry struct {
	path    string
	sources [sha256.Size]byte
}

// Find returns the place in dir for what this program derives from the sources. kind names
// that, with any setting on which it depends. If dir is "", nothing is kept.
func Find(dir, kind string, sources ...[]byte) Entry {
	if dir = usable(dir); dir == "" {
		return Entry{}
	}
	return entryOf(dir, kind, digestOf(sources))
}

// Beside returns the place for something else that is derived from the same sources.
func (e Entry) Beside(kind string) Entry {
	if e.path == "" {
		return e
	}
	return entryOf(filepath.Dir(e.path), filepath.Base(e.path)+kind, e.sources)
}

// IsOf reports whether an entry was found for these sources.
func (e Entry) IsOf(sources ...[]byte) bool { return e.sources == digestOf(sources) }

func entryOf(dir, kind string, sources [sha256.Size]byte) Entry {
	name := sha256.Sum256(fmt.Appendf(nil, "%q %q %x", program(), kind, sources))
	return Entry{filepath.Join(dir, hex.EncodeToString(name[:])), sources}
}

// digestOf uses every processor.
func digestOf(sources [][]byte) [sha256.Size]byte {
	const piece = 1 << 20
	var all []byte
	for _, source := range sources {
		pieces := slices.Collect(slices.Chunk(source, piece))
		sums := make([][sha256.Size]byte, len(pieces))
		arith.Parallel(len(pieces), 1, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				sums[i] = sha256.Sum256(pieces[i])
			}
		})
		all = fmt.Appendf(all, " %d %s", len(source), arith.View[byte](sums))
	}
	return sha256.Sum256(all)
}

// Dir returns the entry as a directory, or "", for a library that keeps and checks files of its own.
// Such an entry is not for [Store].
func (e Entry) Dir() string {
	if e.path == "" {
		return ""
	}
	if !holdsOnlyOurs(e.path) {
		_ = os.RemoveAll(e.path) // if either fails, the check below does
		if makeRoom(filepath.Dir(e.path), 0) {
			_ = os.Mkdir(e.path, 0o700)
		}
		if !holdsOnlyOurs(e.path) {
			return ""
		}
	}
	markUsed(e.path)
	return e.path
}

// The index has the entry's name and type, the value without its large arrays,
// the sum of each piece of those, and then its own sum.
const indexName, sumSize = "index", 8

func labelOf[T any](e Entry) []byte {
	return fmt.Appendf(nil, "%s %v\n", filepath.Base(e.path), reflect.TypeFor[T]())
}

// Load returns what [Store] has put in an entry, or nil. The value is the caller's own, and needs the files no longer.
func Load[T any](e Entry) *T {
	if e.path == "" || !holdsOnlyOurs(e.path) {
		return nil
	}
	index, _ := os.ReadFile(filepath.Join(e.path, indexName))
	end := len(index) - sumSize
	if end < 0 || xxhash.Sum64(index[:end]) != binary.LittleEndian.Uint64(index[end:]) {
		return nil
	}
	body, ours := bytes.CutPrefix(index[:end], labelOf[T](e))
	if !ours {
		return nil
	}
	value, c := new(T), codec{reading: true, index: body}
	c.value(reflect.ValueOf(value).Elem())
	sums, err := eachPiece(e.path, c.pieces, readPiece)
	if err != nil || !bytes.Equal(sums, c.index) {
		return nil
	}
	markUsed(e.path)
	return value
}

// Store replaces an entry's value. That is a tree of structs, pointers, slices, maps, strings and numbers, with
// its unexported fields but without those tagged `cache:"-"`. What two fields share is stored twice.
// Slices of elements without pointers are the quick part, so nearly all of a large value should be in those.
func Store[T any](e Entry, value *T) {
	if e.path == "" {
		return
	}
	c := codec{index: labelOf[T](e)}
	c.value(reflect.ValueOf(value).Elem())
	size := len(c.index) + sumSize
	for _, piece := range c.pieces {
		size += len(piece) + sumSize
	}
	// What a killed process leaves under such a name goes as any unused entry does.
	dir := filepath.Dir(e.path)
	draft := filepath.Join(dir, fmt.Sprintf("%x", sha256.Sum256([]byte(rand.Text()))))
	_ = os.RemoveAll(e.path) // if it stays, so does the old value
	if os.MkdirAll(dir, 0o700) != nil || !makeRoom(dir, int64(size)) || os.Mkdir(draft, 0o700) != nil {
		return
	}
	defer func() { _ = os.RemoveAll(draft) }()
	sums, err := eachPiece(draft, c.pieces, writePiece)
	index := append(c.index, sums...)
	index = binary.LittleEndian.AppendUint64(index, xxhash.Sum64(index))
	if err == nil && os.WriteFile(filepath.Join(draft, indexName), index, 0o600) == nil {
		_ = os.Rename(draft, e.path) // another process may have been first
		markUsed(e.path)
		makeRoom(dir, 0) // other entries may have been written meanwhile
	}
}
