package filecoin

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/provegraph/provegraph/filecoin/internal/sector"
)

// A Kind is a kind of proof.
type Kind string

// The kinds. Interactive and synthetic PoRep share one circuit.
const (
	PoRep   Kind = "porep"
	Snap    Kind = "snap"
	Window  Kind = "window"
	Winning Kind = "winning"
)

// A Circuit is a kind of proof at a sector size. Each has one key, which serves every
// registered version. The zero value is not a circuit.
type Circuit struct{ of sector.Circuit }

// Circuits lists all twenty.
func Circuits() (all []Circuit) {
	for _, c := range sector.Circuits() {
		all = append(all, Circuit{c})
	}
	return all
}

// ParseCircuit takes a sector size such as "32GiB", or the same in bytes.
func ParseCircuit(kind Kind, size string) (Circuit, error) {
	k := slices.IndexFunc(sector.Kinds, func(k sector.Kind) bool { return strings.EqualFold(k.String(), string(kind)) })
	s := slices.IndexFunc(sector.Sizes, func(s sector.Size) bool {
		return strings.EqualFold(s.String(), strings.ReplaceAll(size, " ", "")) || fmt.Sprint(uint64(s)) == size
	})
	switch {
	case k < 0:
		return Circuit{}, fmt.Errorf("the kind %q is not one of %v", kind, sector.Kinds)
	case s < 0:
		return Circuit{}, fmt.Errorf("the sector size %q is not one of %v", size, sector.Sizes)
	}
	return Circuit{sector.Circuit{Kind: sector.Kinds[k], Size: sector.Sizes[s]}}, nil
}

// String returns a name such as "porep-32GiB".
func (c Circuit) String() string { return c.of.String() }

// Kind returns the kind of proof.
func (c Circuit) Kind() Kind { return Kind(c.of.Kind.String()) }

// SectorSize returns the size in bytes.
func (c Circuit) SectorSize() uint64 { return uint64(c.of.Size) }

// Partitions returns how many Groth16 proofs, of 192 bytes each, answer one request.
func (c Circuit) Partitions() int { return c.of.Partitions() }

// KeyName returns the official name of the key's files, without ".params" or ".vk".
func (c Circuit) KeyName() string { return c.of.KeyName() }

// ParamsDirectory returns where Lotus and Curio keep the keys on this machine.
func ParamsDirectory() string {
	return cmp.Or(os.Getenv("FIL_PROOFS_PARAMETER_CACHE"), "/var/tmp/filecoin-proof-parameters")
}
