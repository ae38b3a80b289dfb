package ceremony_test

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/ceremony"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/fixture"
)

const g1, g2 = curve.G1, curve.G2

// tamperer changes a valid file, one part at a time.
type tamperer struct {
	*testing.T
	curve  curve.Curve
	file   []byte
	verify func(path string) (ceremony.Report, error)
}

// with verifies the file with other bytes in a part of it.
func (t tamperer) with(part, other []byte) (ceremony.Report, error) {
	t.Helper()
	own := slices.Clone(part)
	require.NotEqual(t, own, other)
	defer copy(part, own)
	copy(part, other)
	require.NoError(t, os.WriteFile("changed", t.file, 0o600))
	return t.verify("changed")
}

func flipped(part []byte) []byte { return append([]byte{part[0] ^ 1}, part[1:]...) }

// bytes changes a field, and expects an error that matches a pattern.
func (t tamperer) bytes(part []byte, named string) {
	t.Helper()
	_, err := t.with(part, flipped(part))
	assert.Regexp(t, named, err)
}

// point changes the point at the start of some bytes in each way, and returns the bytes after it.
func (t tamperer) point(rest []byte, g curve.Group, named string) []byte {
	t.Helper()
	size := t.curve.PointSize(g)
	own := must(t.curve.PointFromBytes(g, rest[:size]))(t.T)
	outside := must(t.curve.PointFromBytes(g, fixture.OutsideGroup(size)))(t.T)
	others := map[string][]byte{
		"another point": own.Add(t.curve.Generator(g)).Bytes(), "off the curve": flipped(own.Bytes()),
		"outside the group": own.Add(outside).Bytes(), "unreduced": slices.Repeat([]byte{0xff}, size),
	}
	if !own.IsInfinity() {
		others["infinity"] = make([]byte, size)
	}
	for how, other := range others {
		_, err := t.with(rest[:size], other)
		assert.ErrorIs(t, err, ceremony.ErrInvalid, "%s, %s", named, how)
		assert.Regexp(t, named, err, how)
	}
	return rest[size:]
}

// lists changes the first, the last and a middle point of each section. It also swaps two, which keeps their plain sum.
func (t tamperer) lists(groups map[int]curve.Group) {
	for id, g := range groups {
		body, size, named := sections(t.file)[id], t.curve.PointSize(g), fmt.Sprintf(`invalid: section %d \(`, id)
		n := len(body) / size
		for _, i := range slices.Compact([]int{0, n / 2, n - 1}) {
			t.point(body[i*size:], g, named)
		}
		if n > 2 {
			_, err := t.with(body[:3*size], slices.Concat(body[2*size:3*size], body[size:2*size], body[:size]))
			assert.Regexp(t, named, err)
		}
	}
}

// origin changes each of a record's parameters, and returns the bytes after them. No hash covers the name.
func (t tamperer) origin(rest []byte, number int) []byte {
	named := fmt.Sprintf("contribution %d: ", number)
	entries := rest[8:][:le.Uint32(rest[4:])]
	for _, field := range [][]byte{rest, rest[4:], entries, entries[1:]} { // the type, the length, and the name's tag and length
		t.bytes(field[:1], named)
	}
	name := entries[2:][:entries[1]]
	assert.Equal(t, string(flipped(name)), must(t.with(name, flipped(name)))(t.T).Contributions[number-1].Name)
	for i := 2 + len(name); i < len(entries); i++ {
		t.bytes(entries[i:i+1], named)
	}
	return rest[8+len(entries):]
}

func TestNoChangeToAFilePasses(t *testing.T) {
	if testing.Short() {
		t.Skip("it verifies hundreds of files")
	}
	eachCurve(t, func(t *testing.T, c curve.Curve) {
		r := open(t, onCPU)
		writeCircuit(t, "circuit.r1cs", c, 8)
		runCeremony(t, r, c, 3, "", ceremony.Source{Name: "first"})
		t.Run("ptau", func(t *testing.T) {
			changePowers(tamperer{t, c, read(t, "3.ptau"), func(path string) (ceremony.Report, error) { return r.VerifyPowers(t.Context(), path) }})
		})
		t.Run("zkey", func(t *testing.T) {
			changeKey(tamperer{t, c, read(t, "2.zkey"), func(path string) (ceremony.Report, error) {
				return r.VerifyKey(t.Context(), "circuit.r1cs", "3.ptau", path)
			}})
		})

		// Nor does a whole section of another ceremony, though it is well formed.
		runCeremony(t, r, c, 3, "other", ceremony.Source{Name: "first"})
		for path, ids := range map[string][]int{"3.ptau": {2, 3, 4, 5, 6, 7, 12, 13, 14, 15}, "2.zkey": {2, 3, 5, 6, 7, 8, 9, 10}} {
			changed := tamperer{t, c, read(t, path), func(changed string) (ceremony.Report, error) {
				if path == "3.ptau" {
					return r.VerifyPowers(t.Context(), changed)
				}
				return r.VerifyKey(t.Context(), "circuit.r1cs", "3.ptau", changed)
			}}
			for _, id := range ids {
				_, err := changed.with(sections(changed.file)[id], sections(read(t, "other"+path))[id])
				assert.ErrorIs(t, err, ceremony.ErrInvalid, "section %d of %s", id, path)
			}
		}
	})
}

func changePowers(t tamperer) {
	valid := must(t.verify("3.ptau"))(t.T)
	t.lists(map[int]curve.Group{2: g1, 3: g2, 4: g1, 5: g1, 6: g2, 12: g1, 13: g2, 14: g1, 15: g1})
	header, rest := sections(t.file)[1], sections(t.file)[7]
	t.bytes(header[:1], `section 1 \(`)
	t.bytes(header[4:5], `section 1 \(`)
	t.bytes(header[len(header)-8:], `section 2 \(tauG1\) has`)
	_, err := t.with(header[len(header)-4:], []byte{4, 0, 0, 0})
	assert.ErrorContains(t, err, "contribution 1: ")
	for _, count := range []byte{0, 1, 3} {
		_, err := t.with(rest[:1], []byte{count})
		assert.ErrorContains(t, err, "section 7 (")
	}

	rest = rest[4:]
	for number := 1; number <= 2; number++ {
		named := fmt.Sprintf("contribution %d: ", number)
		for _, g := range []curve.Group{g1, g2, g1, g1, g2, g1, g1, g1, g1, g1, g1, g2, g2, g2} {
			rest = t.point(rest, g, named)
		}
		for _, state := range [][]byte{rest[:1], rest[128:129]} { // the partial hash's buffer and words
			if number == 2 {
				t.bytes(state, named)
			} else { // an earlier contribution's points are gone, so only its contributor can tell
				assert.NotEqual(t, valid.Contributions[0].Hash, must(t.with(state, flipped(state)))(t.T).Contributions[0].Hash)
			}
		}
		t.bytes(rest[192:200], named)
		t.bytes(rest[200:208], named)
		t.bytes(rest[216:280], "contribution 2: .*challenge")
		rest = t.origin(rest[280:], number)
	}
	require.Empty(t, rest)
}

func changeKey(t tamperer) {
	must(t.verify("2.zkey"))(t.T)
	t.lists(map[int]curve.Group{3: g1, 5: g1, 6: g1, 7: g2, 8: g1, 9: g1})
	bodies := sections(t.file)
	t.bytes(bodies[1], "unknown protocol")
	q := t.curve.PointSize(g1) / 2
	for _, at := range []int{0, 4, 4 + q, 8 + q, 40 + q, 44 + q, 48 + q} { // the fields with their sizes, and the counts
		t.bytes(bodies[2][at:at+1], "section|field|domain")
	}
	rest := bodies[2][52+q:]
	for _, g := range []curve.Group{g1, g1, g2, g2, g1, g2} {
		rest = t.point(rest, g, `section 2 \(`)
	}
	for _, at := range []int{0, 4, 8, 12, 16, len(bodies[4]) - 1} { // the count, an entry's fields, and the last entry
		t.bytes(bodies[4][at:at+1], `section 4 \(`)
	}

	t.bytes(bodies[10][:64], "contribution 1: its transcript")
	for _, count := range []byte{0, 1, 3} {
		_, err := t.with(bodies[10][64:65], []byte{count})
		assert.ErrorContains(t, err, "section 10 (")
	}
	rest = bodies[10][68:]
	for number := 1; number <= 2; number++ {
		named := fmt.Sprintf("contribution %d: ", number)
		for _, g := range []curve.Group{g1, g1, g1, g2} {
			rest = t.point(rest, g, named)
		}
		t.bytes(rest[:64], named)
		rest = t.origin(rest[64:], number)
	}
	require.Empty(t, rest)

	t.file = read(t.T, "0.zkey")
	assert.Contains(t, must(t.verify("0.zkey"))(t.T).Warning, "anyone can forge")
	t.bytes(sections(t.file)[10][:64], "its circuit hash")
}

// A point outside its group would give away a part of the secret that multiplies it.
func TestABadInputIsBlamedAndLeavesNoOutput(t *testing.T) {
	eachCurve(t, func(t *testing.T, c curve.Curve) {
		r, ctx := open(t, onCPU), t.Context()
		writeCircuit(t, "circuit.r1cs", c, 8)
		runCeremony(t, r, c, 3, "", ceremony.Source{})
		input := func(path string, step func(string) error) tamperer {
			return tamperer{t, c, read(t, path), func(path string) (_ ceremony.Report, err error) {
				defer assert.NoDirExists(t, "out.work")
				defer assert.NoFileExists(t, "out")
				return ceremony.Report{}, step(path)
			}}
		}
		drop := func(_ ceremony.Contribution, err error) error { return err }
		powers := input("2.ptau", func(path string) error { return drop(r.ContributeToPowers(ctx, path, "out", ceremony.Source{})) })
		powers.point(sections(powers.file)[3][c.PointSize(g2):], g2, `^changed is invalid: section 3 \(`)

		for _, test := range []struct {
			tamperer
			id, at int
			group  curve.Group
		}{
			{input("1.zkey", func(path string) error { return drop(r.ContributeToKey(ctx, path, "out", ceremony.Source{})) }), 9, 2, g1},
			{input("2.ptau", func(path string) error { return r.PreparePowers(ctx, path, "out") }), 3, 5, g2},
		} {
			size := c.PointSize(test.group)
			_, err := test.with(sections(test.file)[test.id][test.at*size:][:size], fixture.OutsideGroup(size))
			assert.Regexp(t, fmt.Sprintf(`^changed is invalid: section %d \(.*\): point %d: `, test.id, test.at), err)
		}
		bases := input("3.ptau", func(path string) error {
			_, err := r.NewKey(ctx, "circuit.r1cs", path, "out")
			return err
		})
		bases.bytes(sections(bases.file)[13][8*c.PointSize(g2):], `^changed is invalid: section 13 \(.*\): point 8: `)
	})
}
