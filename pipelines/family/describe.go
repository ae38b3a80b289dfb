package family

import (
	"strings"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
)

// File is a regular file, which a family may open as often as it likes.
type File struct {
	Path string
	Size int64
	Head []byte // its first bytes
}

// Description is what a family says of a file. It holds no value of a witness.
type Description struct {
	Kind         string
	Curve        groth16.Curve // zero if the file names none
	Facts        []Fact
	VerifyingKey *groth16.VerifyingKey // nil if the file has none
	Notes        []Note
}

// Note is a text in a [Description].
type Note struct{ Label, Text string }

// Fact is a number in a [Description]. It has a Label for people, and a Field in JSON.
type Fact struct {
	Label, Field string
	Value        int64
	IsBytes      bool
}

// Describe starts a description.
func Describe(kind string, c groth16.Curve) *Description { return &Description{Kind: kind, Curve: c} }

// Count adds a number of things, and returns d.
func (d *Description) Count(label string, n int) *Description {
	d.Facts = append(d.Facts, Fact{label, strings.ReplaceAll(label, " ", "_"), int64(n), false})
	return d
}

// Bytes adds a size, and returns d.
func (d *Description) Bytes(field, label string, n int64) *Description {
	d.Facts = append(d.Facts, Fact{label, field + "_bytes", n, true})
	return d
}

// DescribeVerifyingKey describes a verifying key of any family.
func DescribeVerifyingKey(kind string, vk *groth16.VerifyingKey) *Description {
	d := &Description{Kind: kind, Curve: vk.Curve, VerifyingKey: vk}
	return d.Count("public signals", vk.IC.Len()-1)
}

// DescribeKey describes a proving key of any family, with the memory that one proof needs.
func DescribeKey(kind string, key *groth16.ProvingKey) (*Description, error) {
	needs, err := gpu.FootprintOf(key)
	if err != nil {
		return nil, err
	}
	d := &Description{Kind: kind, Curve: key.Curve, VerifyingKey: key.VerifyingKey}
	return d.Count("variables", key.Variables).Count("public signals", key.Public).Count("domain", key.Domain.Size()).
		Bytes("host_on_cpu", "host memory, on the CPU", needs.HostOnCPU).
		Bytes("vram", "VRAM, key resident", needs.VRAM).Bytes("host_on_card", "host memory, key resident", needs.HostOnCard).
		Bytes("least_vram", "VRAM, key streamed", needs.LeastVRAM).Bytes("host_streamed", "host memory, key streamed", needs.HostStreamed), nil
}
