package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/units"
)

// KernelOptions select what [Kernels] measures.
type KernelOptions struct {
	// Device has the card's settings. The first card is used, unless they name one.
	Device device.Options
	// Only selects rows by name. Nil selects all.
	Only *regexp.Regexp
	// LogSize, if set, replaces the size of every row with 2^LogSize.
	LogSize int
	// Repeats is how many timed runs follow the warm-up.
	Repeats int
}

// KernelReport is the result of [Kernels].
type KernelReport struct {
	Device string `json:"device"`
	// Ceilings are the Montgomery products a second in each curve's base field,
	// from a kernel that does nothing else.
	Ceilings map[string]float64 `json:"ceilings"`
	Rows     []KernelRow        `json:"rows"`
}

// KernelRow is one kind of work at one size, with its inputs on the card.
type KernelRow struct {
	Name string        `json:"name"`
	Time time.Duration `json:"time_ns"` // the median
	// Share is the textbook count of products a second, over the ceiling. It is
	// zero for scalars that are not uniform.
	Share float64 `json:"ceiling_share"`
	// An MSM has so many Digits for each scalar, of up to Window bits, and
	// Copies of each point.
	Digits int `json:"digits,omitempty"`
	Window int `json:"window_bits,omitempty"`
	Copies int `json:"copies,omitempty"`
	// KeyBytes is the memory of the points, and KeyTime how long the card took
	// to make them from their logarithms, copies included.
	KeyBytes int64         `json:"key_bytes,omitempty"`
	KeyTime  time.Duration `json:"key_time_ns,omitempty"`
}

type kernelCase struct {
	curve   curve.Curve
	group   curve.Group // 0 for a transform
	logSize int
	skewed  bool // also with scalars that are not uniform
}

var kernelCases = []kernelCase{
	{curve.BN254, curve.G1, 16, false},
	{curve.BN254, curve.G1, 20, false},
	{curve.BN254, curve.G1, 22, true},
	{curve.BN254, curve.G1, 24, false},
	{curve.BN254, curve.G2, 22, false},
	{curve.BLS12381, curve.G1, 20, false},
	{curve.BLS12381, curve.G1, 22, false},
	{curve.BLS12381, curve.G1, 24, false},
	{curve.BLS12381, curve.G1, 27, false},
	{curve.BLS12381, curve.G2, 22, false},
	{curve.BN254, 0, 22, false},
	{curve.BLS12381, 0, 22, false},
	{curve.BLS12381, 0, 27, false},
}

func (c kernelCase) String() string {
	if c.group == 0 {
		return fmt.Sprintf("%v NTT 2^%d", c.curve, c.logSize)
	}
	return fmt.Sprintf("%v %v MSM 2^%d", c.curve, c.group, c.logSize)
}

// Kernels times MSMs and transforms on one card. Every result is checked at
// full size: an MSM's points have known logarithms, and a transform is tested
// against a random linear combination of its outputs.
func Kernels(ctx context.Context, options KernelOptions) (_ *KernelReport, err error) {
	if options.Repeats < 1 || options.LogSize < 0 || options.LogSize > 28 {
		return nil, badOptions("there must be at least one repeat, and the size may be at most 2^28")
	}
	if !strings.HasPrefix(options.Device.Device, "cuda:") {
		options.Device.Device = "cuda:0"
	}
	options.Device.Device, _, _ = strings.Cut(options.Device.Device, ",")
	options.Device.PinnedMemory = 1 // points that do not fit are an error, instead of being streamed
	r := &rig{repeats: options.Repeats}
	if r.backend, err = device.Open(options.Device); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, r.backend.Close()) }()
	report := &KernelReport{Device: r.backend.String(), Ceilings: map[string]float64{}}
	for _, c := range curve.All() {
		if report.Ceilings[c.String()], err = r.ceiling(ctx, c); err != nil {
			return nil, fmt.Errorf("the ceiling of %v: %w", c, err)
		}
	}

	done := map[string]bool{}
	for _, c := range kernelCases {
		c.logSize = cmp.Or(options.LogSize, c.logSize)
		if done[c.String()] || options.Only != nil && !options.Only.MatchString(c.String()) {
			continue
		}
		done[c.String()] = true
		// Both scalar fields have eight limbs, like BN254's base field.
		run, ceiling := r.transforms, report.Ceilings[curve.BN254.String()]
		if c.group != 0 {
			run, ceiling = r.msms, report.Ceilings[c.curve.String()]
		}
		rows, err := run(ctx, c, ceiling)
		if err != nil {
			return nil, fmt.Errorf("%v: %w", c, err)
		}
		report.Rows = append(report.Rows, rows...)
	}
	return report, nil
}

// Text has a table of the rows.
func (r *KernelReport) Text() string {
	text := fmt.Sprintf("%s: %.1f G products/s of 254 bits, %.1f of 381. Every result checked.\n\nwork\tms\tof ceiling\tdigits\tpoints\n", r.Device,
		r.Ceilings[curve.BN254.String()]/1e9, r.Ceilings[curve.BLS12381.String()]/1e9)
	for _, row := range r.Rows {
		var share, digits, points string
		if row.Share > 0 {
			share = fmt.Sprintf("%.0f%%", 100*row.Share)
		}
		if row.Digits > 0 {
			digits = fmt.Sprintf("%d x %d bits", row.Digits, row.Window)
			points = fmt.Sprintf("x%d, %s, made in %.2f s", row.Copies, units.Bytes(row.KeyBytes), row.KeyTime.Seconds())
		}
		text += fmt.Sprintf("%s\t%s\t%s\t%s\t%s\n", row.Name, milliseconds(row.Time), share, digits, points)
	}
	return text
}
