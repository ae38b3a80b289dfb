package circuit

import (
	"slices"
	"sync"

	"github.com/consensys/gnark-crypto/ecc/bls12-381/fr"

	"github.com/provegraph/provegraph/internal/filecoin/poseidon"
	"github.com/provegraph/provegraph/internal/filecoin/sector"
	"github.com/provegraph/provegraph/internal/filecoin/vanilla"
)

// A WindowPoSt is nearly all hashes of eight nodes. A builder needs each before the next, but the paths of a few
// sectors can be climbed together beforehand, which fills the lanes.
const octal, sectorsTogether = 8, 4

// ahead has the traces of hashes that builders will probably need. They compute any other themselves.
type ahead struct {
	places map[[octal]fr.Element]int // by the children
	traces []fr.Element
}

var aheads = sync.Pool{New: func() any { return &ahead{places: map[[octal]fr.Element]int{}} }}

// release wipes the traces, which are part of a witness. a may be nil.
func (a *ahead) release() {
	if a == nil {
		return
	}
	clear(a.places)
	clear(a.traces)
	a.traces = a.traces[:0]
	aheads.Put(a)
}

// climb traces the paths for as long as the tree's nodes have eight children.
func (a *ahead) climb(shape sector.Tree, paths []vanilla.Path) {
	h := poseidon.Eight()
	for level := 0; level < len(shape) && shape[level] == octal; level++ {
		var inputs []fr.Element
		first, ends := len(a.traces), make([]int, len(paths))
		for i, path := range paths {
			var children [octal]fr.Element
			siblings, position := path.Siblings[level*(octal-1):][:octal-1], path.Index>>(3*level)%octal
			copy(children[:], siblings[:position])
			copy(children[position+1:], siblings[position:])
			children[position] = path.Leaf
			if _, known := a.places[children]; !known {
				a.places[children], inputs = len(a.places)*h.TraceLen(), append(inputs, children[:]...)
			}
			ends[i] = a.places[children] + h.TraceLen()
		}
		a.traces = slices.Grow(a.traces, len(inputs)/octal*h.TraceLen())[:len(a.places)*h.TraceLen()]
		h.TraceAll(a.traces[first:], inputs)
		for i, end := range ends {
			paths[i].Leaf = a.traces[end-1]
		}
	}
}

// trace is [poseidon.Hasher.Trace]. a may be nil.
func (a *ahead) trace(h *poseidon.Hasher, trace, inputs []fr.Element) fr.Element {
	if a != nil && h == poseidon.Eight() {
		if at, known := a.places[[octal]fr.Element(inputs)]; known {
			copy(trace, a.traces[at:])
			return trace[len(trace)-1]
		}
	}
	return h.Trace(trace, inputs)
}
