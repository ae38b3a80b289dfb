package family

import (
	"bytes"
	"context"
	"strings"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/layout"
	"github.com/provegraph/provegraph/internal/libcuda"
	"github.com/provegraph/provegraph/pipelines"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
)

// File is a regular file, which a family may open as often as it likes.
type File struct {
	Path string
	Size int64
	Head []byte // its first bytes
	// Config, unless it is nil, asks for the plan that a key would have under those settings.
	Config *pipelines.Config
}

// Description is what a family says of a file. It holds no value of a witness.
type Description struct {
	Kind         string
	Curve        curve.Curve // zero if the file names none
	Facts        []Fact
	VerifyingKey []byte // as snarkjs's JSON; nil if the file has none that fits that form
	Warning      string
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
func Describe(kind string, c curve.Curve) *Description { return &Description{Kind: kind, Curve: c} }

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

// WithVerifyingKey adds a key and its warning, unless it is nil, and returns d.
func (d *Description) WithVerifyingKey(vk *groth16.VerifyingKey) *Description {
	var text bytes.Buffer
	if vk != nil && circom.WriteVerifyingKey(&text, vk) == nil {
		d.VerifyingKey, d.Warning = text.Bytes(), vk.Warning()
	}
	return d
}

// WithFootprint adds the memory of one proof, and returns d.
func (d *Description) WithFootprint(needs layout.Footprint) *Description {
	return d.Bytes("host_on_cpu", "host memory, on the CPU", needs.HostOnCPU).
		Bytes("vram", "VRAM, key resident", needs.VRAM).Bytes("host_on_card", "host memory, key resident", needs.HostOnCard).
		Bytes("least_vram", "VRAM, key streamed", needs.LeastVRAM).Bytes("host_streamed", "host memory, key streamed", needs.HostStreamed)
}

// DescribeVerifyingKey describes a verifying key of any family.
func DescribeVerifyingKey(kind string, vk *groth16.VerifyingKey) *Description {
	return Describe(kind, vk.Curve).WithVerifyingKey(vk).Count("public signals", vk.IC.Len()-1)
}

// DescribeKey describes a proving key of any family, with the memory that one proof needs and with
// its plan. off has the fast paths that the family knows to be off.
func DescribeKey(ctx context.Context, file File, kind string, key *groth16.ProvingKey, off gpu.Reasons) (*Description, error) {
	needs, err := layout.FootprintOf(key)
	if err != nil {
		return nil, err
	}
	d := Describe(kind, key.Curve).WithVerifyingKey(key.VerifyingKey).
		Count("variables", key.Variables).Count("public signals", key.Public).Count("domain", key.Domain.Size()).WithFootprint(needs)
	if file.Config == nil {
		return d, nil
	}
	plan, err := file.Config.PlanOf(ctx, key, gpu.LoadOptions{Path: file.Path, Off: off})
	if err != nil {
		return nil, err
	}
	d.Notes = append(d.Notes, Note{"plan for", "the CPU"})
	if libcuda.ExpectsCard(file.Config.Device, file.Config.Driver) {
		d.Notes[0].Text = "a card"
	}
	for line := range strings.SplitSeq(plan.String(), "\n") {
		label, text, _ := strings.Cut(line, ": ")
		d.Notes = append(d.Notes, Note{label, text})
	}
	return d, nil
}
