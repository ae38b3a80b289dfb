package device

import (
	"fmt"
	"io"
	"slices"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
)

// Spec describes the data that a backend keeps for many jobs, and the vectors
// that each job needs. Neither it nor the data that it points to may change
// once it is loaded. Names must be unique within each list.
type Spec struct {
	Curve curve.Curve
	// Points are made resident in this order, as far as they fit. Put last the
	// sets whose streaming hides best behind their arithmetic.
	Points   []PointSet
	Matrices []Matrix
	Tables   []Table
	// Derived are vectors that are the same for all jobs, and that a job can compute: see [Ops.Derived]. They are
	// kept in this order, as far as they fit after the points. Only their names and lengths count.
	Derived []VectorSpec
	// Domains are those on which jobs will run transforms.
	Domains []curve.Domain
	Vectors []VectorSpec
	// Stack, if it is above 1, is about how many items will share their launches. The precomputed multiples
	// are then chosen for such stacks, and a card runs several stages at once, as [Options.Slots] describes.
	Stack int
	// Overlap lets a card run two stages at once, as [Options.Slots] describes, so that one fills the other's pauses.
	Overlap bool
	// NoCopies leaves out the precomputed multiples of the points. They make an
	// MSM faster, but take VRAM and time to load.
	NoCopies bool
	// Keep is for small data whose jobs cannot wait for a load. Other data then leaves
	// room for it and for one of its jobs, unless that data would not fit at all.
	Keep bool
	// Backing is the mapped file that the points lie in, if they do, as the readers of keys give it.
	// Its pages leave the process's resident set once their points are on a card. It is not closed.
	Backing io.Closer
}

// PointSet is a list of points, each of which is multiplied by one element of a vector.
//
// With a nil Mask, point i goes with element First+i. Otherwise First is 0, and
// the points go in order with the elements whose bit is set. Element e has bit
// e%64 of Mask[e/64].
type PointSet struct {
	// Name selects the set in an MSM, and appears in spans.
	Name   string
	Group  curve.Group
	Source curve.PointSource
	First  int
	Mask   []uint64
	// Vector names the vector that the set is sized for. Sets of one vector are
	// laid out alike, so that an MSM over several of them sorts the scalars once.
	Vector string
	// Sparse says that many points may be infinity. If Source is a
	// [curve.Points], a card then looks for those and leaves them out.
	Sparse bool
}

// Matrix is a sparse matrix with a column for each element of the named vector.
type Matrix struct {
	Name   string
	Matrix *curve.Matrix
	Vector string
	// Tiled takes the place of Matrix.
	Tiled *curve.TiledMatrix
}

func (m Matrix) rows() int {
	if m.Tiled != nil {
		return m.Tiled.Rows()
	}
	return m.Matrix.Rows()
}

// bytes estimates the size of the matrix on a card.
func (m Matrix) bytes() int64 {
	if m.Tiled == nil {
		return int64(len(m.Matrix.Values)) * (arith.ScalarSize + 4)
	}
	size := len(m.Tiled.Values) * arith.ScalarSize
	for _, tile := range m.Tiled.Tiles {
		size += 4*len(tile.Offsets) + 8*len(tile.Columns)
	}
	return int64(size)
}

// Table is a list of indices for [Ops.Gather].
type Table struct {
	Name    string
	Indices []uint32
	// Values are plain, and may be nil if each gathering brings its own.
	Values []curve.Scalar
	// Factors, unless it is nil, makes the values a product of two short lists. It is in Montgomery form, and its
	// length is a power of two. Index i*len(Factors) + j then picks Values[i] * Factors[j].
	Factors []curve.Scalar
}

func (t Table) bytes() int64 {
	return int64(4*len(t.Indices) + arith.ScalarSize*(len(t.Values)+len(t.Factors)))
}

// VectorSpec is a vector that each item has in its [Workspace].
type VectorSpec struct {
	Name string
	Len  int
	Use  Use
	// Split reserves the two bits for each element that [Slot.Split] needs.
	Split bool
	// Packing, if it is set, lets [Workspace.UploadPacked] fill the vector.
	Packing *curve.Packing
	// Packed keeps a working vector in that form, which only a card can do. It can
	// then be read, split, and multiplied by a tiled matrix.
	Packed bool
}

// stored returns how many scalars the vector's memory has.
func (v VectorSpec) stored() int {
	if v.Packed {
		return v.Packing.PackedLen()
	}
	return v.Len
}

// Use says how an item uses a vector, which decides where the vector may be kept.
type Use uint8

const (
	// Working vectors are the item's own memory on the device.
	Working Use = iota
	// ReadOnly vectors do not change once they are filled. The CPU reads an
	// uploaded one where it lies, and so does a card that has no room for it.
	ReadOnly
	// Temporary vectors keep their values for one call of [Slot.Compute]. They lie
	// in the slot's scratch area if they fit there.
	Temporary
)

// mappedFile is a file in memory that can drop pages from the process's resident
// set without losing their contents.
type mappedFile interface {
	Forget(part []byte)
	ForgetAll()
}

// lookUp returns the index of the entry with that name.
func lookUp[T interface{ name() string }](kind string, list []T, name string) (int, error) {
	if i := slices.IndexFunc(list, func(entry T) bool { return entry.name() == name }); i >= 0 {
		return i, nil
	}
	return 0, fmt.Errorf("there is no %s named %q", kind, name)
}

func (p PointSet) name() string   { return p.Name }
func (t Table) name() string      { return t.Name }
func (m Matrix) name() string     { return m.Name }
func (v VectorSpec) name() string { return v.Name }

// vector returns a vector that a point set or a matrix of a valid spec names.
func (s *Spec) vector(name string) VectorSpec {
	i, _ := lookUp("vector", s.Vectors, name)
	return s.Vectors[i]
}

// terms returns how many scalars an MSM over the set needs.
func (s *Spec) terms(set PointSet) int {
	if set.Mask != nil {
		return s.vector(set.Vector).Len
	}
	return set.First + set.Source.Len()
}

// pointBytes returns the size of a set's points.
func (s *Spec) pointBytes(set PointSet) int64 {
	return int64(set.Source.Len()) * int64(s.Curve.PointSize(set.Group))
}

// longest returns the length of the longest vector, which stands for the size of a job.
func (s *Spec) longest() (n int) {
	for _, v := range s.Vectors {
		n = max(n, v.Len)
	}
	return n
}

func (s *Spec) file() mappedFile {
	file, _ := s.Backing.(mappedFile)
	return file
}

func (s *Spec) forgetPages() {
	if file := s.file(); file != nil {
		file.ForgetAll()
	}
}
