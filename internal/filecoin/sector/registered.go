package sector

import (
	"encoding/binary"
	"fmt"
	"slices"
)

// Registered is a registered proof: a circuit with the version of the rules that
// derive its public inputs. The numbers run through the five sizes for each version.
type Registered struct {
	Circuit
	Number uint64
}

// The versions of PoRep and of PoSt, as the first number of each.
const (
	sealV1             = 0
	sealV1_1           = 5
	sealSynthetic      = 10
	sealNonInteractive = 15

	winningV1  = 0
	windowV1   = 5
	windowV1_1 = 10 // which the Rust crates call V1_2
)

// versions lists those of each kind, with the one in use on the network last.
var versions = map[Kind][]uint64{PoRep: {sealV1, sealSynthetic, sealV1_1}, Snap: {0}, Window: {windowV1, windowV1_1}, Winning: {winningV1}}

var sealSuffixes = map[uint64]string{
	sealV1: "V1", sealV1_1: "V1_1", sealSynthetic: "V1_1_Feat_SyntheticPoRep", sealNonInteractive: "V1_2_Feat_NonInteractivePoRep",
}

// Register returns the proof of a kind that has a number.
func Register(kind Kind, number uint64) (Registered, error) {
	r := Registered{Circuit{kind, Sizes[number%5]}, number}
	switch {
	case kind == PoRep && r.version() == sealNonInteractive:
		return r, fmt.Errorf("%s is a non-interactive PoRep, which is not supported: its proof is a SnarkPack aggregate", r.SealName())
	case !slices.Contains(versions[kind], r.version()):
		return r, fmt.Errorf("%d is not a registered proof of the kind %v", number, kind)
	}
	return r, nil
}

// RegisterSeal returns the PoRep of a name, such as StackedDrg32GiBV1_1.
func RegisterSeal(name string) (Registered, error) {
	for number := range uint64(5 * len(sealSuffixes)) {
		if r, err := Register(PoRep, number); r.SealName() == name {
			return r, err
		}
	}
	return Registered{}, fmt.Errorf("%.60q is not a registered PoRep", name)
}

// Current returns the circuit's version that the network uses, without optional features.
func (c Circuit) Current() Registered {
	list := versions[c.Kind]
	return Registered{c, list[len(list)-1] + uint64(slices.Index(Sizes, c.Size))}
}

func (r Registered) version() uint64 { return r.Number - r.Number%5 }

// SealName returns the name of a PoRep.
func (r Registered) SealName() string {
	return fmt.Sprintf("StackedDrg%v%s", r.Size, sealSuffixes[r.version()])
}

// Synthetic reports whether a PoRep's challenges depend on its replica.
func (r Registered) Synthetic() bool { return r.Kind == PoRep && r.version() == sealSynthetic }

// porepID seeds a PoRep's graph, and is part of its replica id.
func (r Registered) porepID() []byte {
	id := make([]byte, 32)
	binary.LittleEndian.PutUint64(id, r.Number)
	return id
}
