package stages

import (
	"errors"
	"reflect"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/trait"
	"github.com/provegraph/provegraph/stage"
)

// mutex is the need of a stage that computes on the device.
var mutex = stage.Fixed(stage.GPU, 1)

// need sizes a resource from the item's partition, and refuses one that lacks
// its key or source.
func need(r stage.Resource, amount func(Partition) int64) stage.Need {
	return stage.Need{Resource: r, Input: reflect.TypeFor[Partition](), Amount: func(item stage.Item) (int64, error) {
		p, err := stage.InputOf[Partition](item)
		switch {
		case err != nil:
			return 0, err
		case p.Key == nil || p.Source == nil:
			return 0, errors.New("a partition needs both a key and a source")
		}
		return amount(p), nil
	}}
}

// assignmentBytes is the memory of the partition's witness, a and b.
func assignmentBytes(p Partition) int64 {
	if p.packed() {
		return device.VectorBytes(p.Key.Groth16().Packing.PackedLen())
	}
	return device.VectorBytes(p.Key.Groth16().Variables) + 2*device.VectorBytes(max(p.Source.Rows(), 0))
}

// pooledBytes is the part of that which is not the caller's.
func pooledBytes(p Partition) int64 {
	if _, ok := p.Source.(Synthesizer); ok {
		return assignmentBytes(p)
	}
	return 0
}

// workingBytes is what the source uses only while it synthesizes.
func workingBytes(p Partition) int64 {
	if source, ok := p.Source.(trait.Sized); ok && !p.packed() {
		return max(source.WorkingBytes(), 0)
	}
	return 0
}

// synthesisBytes is all that synthesis takes.
func synthesisBytes(p Partition) int64 { return pooledBytes(p) + workingBytes(p) + bitsBytes(p.Key) }
