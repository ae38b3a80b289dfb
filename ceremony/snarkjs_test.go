package ceremony_test

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/ceremony"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/pipelines"
)

// snarkjs runs a command line, which must print the hashes.
func snarkjs(t *testing.T, line string, hashes ...ceremony.Hash) string {
	t.Helper()
	if testing.Short() {
		t.Skip("each run of snarkjs takes a second")
	}
	out := fixture.Snarkjs(t, strings.Fields(line)...)
	prints(t, out, hashes...)
	return out
}

func prints(t *testing.T, out string, hashes ...ceremony.Hash) {
	t.Helper()
	for _, h := range hashes {
		require.Contains(t, strings.ReplaceAll(out, "\t", ""), h.String())
	}
}

func TestEitherToolTakesAnyStep(t *testing.T) {
	eachCurve(t, func(t *testing.T, c curve.Curve) {
		r, ctx := open(t, inSmallPieces), t.Context()
		snarkjs(t, "powersoftau new "+c.String()+" 5 theirs0.ptau", must(r.NewPowers(ctx, c, 5, "0.ptau"))(t))
		sameFiles(t, "theirs0.ptau", "0.ptau")
		ours := must(r.ContributeToPowers(ctx, "0.ptau", "1.ptau", ceremony.Source{Name: "Ålice"}))(t)
		theirs := snarkjs(t, "powersoftau contribute 1.ptau 2.ptau -e=text -n=Bob")

		// The name is cut in the middle of a pair of UTF-16 units.
		source := ceremony.Source{Name: "x" + strings.Repeat("😀", 40), Beacon: beacon.Beacon, Exponent: 10}
		last := must(r.ContributeToPowers(ctx, "2.ptau", "3.ptau", source))(t)
		snarkjs(t, "powersoftau beacon 2.ptau theirs3.ptau 010203 10 -n="+source.Name, last.Hash, last.NextChallenge)
		// snarkjs leaves old bytes in the unused end of the partial hash's buffer.
		file := read(t, "theirs3.ptau")
		partial := file[strings.Index(string(file), string(last.NextChallenge[:]))-216:]
		clear(partial[le.Uint64(partial[200:]):128])
		require.NoError(t, os.WriteFile("theirs3.ptau", file, 0o600))
		sameFiles(t, "theirs3.ptau", "3.ptau")

		require.NoError(t, r.PreparePowers(ctx, "3.ptau", "pot.ptau"))
		snarkjs(t, "powersoftau prepare phase2 3.ptau theirs.ptau")
		sameFiles(t, "theirs.ptau", "pot.ptau")
		report := must(r.VerifyPowers(ctx, "pot.ptau"))(t)
		require.Len(t, report.Contributions, 3)
		assert.Equal(t, []ceremony.Contribution{ours, last}, []ceremony.Contribution{report.Contributions[0], report.Contributions[2]})
		prints(t, theirs, report.Contributions[1].Hash, report.Contributions[1].NextChallenge)
		assert.Contains(t, snarkjs(t, "powersoftau verify pot.ptau", report.Hash, ours.Hash, ours.NextChallenge), "Powers of Tau Ok!")

		for name, rows := range map[string]int{"exact": 32, "smaller": 13} {
			writeCircuit(t, name+".r1cs", c, rows)
			files := name + ".r1cs pot.ptau "
			circuit := must(r.NewKey(ctx, name+".r1cs", "pot.ptau", name+"0.zkey"))(t)
			snarkjs(t, "groth16 setup "+files+"theirs.zkey", circuit)
			sameFiles(t, "theirs.zkey", name+"0.zkey")
			ours := must(r.ContributeToKey(ctx, name+"0.zkey", name+"1.zkey", ceremony.Source{}))(t)
			theirs := snarkjs(t, "zkey contribute "+name+"1.zkey 2.zkey -e=text -n=Bob")
			last := must(r.ContributeToKey(ctx, "2.zkey", name+".zkey", source))(t)
			snarkjs(t, "zkey beacon 2.zkey theirs.zkey 010203 10 -n="+source.Name, last.Hash)
			sameFiles(t, "theirs.zkey", name+".zkey")

			report := must(r.VerifyKey(ctx, name+".r1cs", "pot.ptau", name+".zkey"))(t)
			assert.Equal(t, ceremony.Report{Hash: circuit, Contributions: []ceremony.Contribution{ours, report.Contributions[1], last}}, report)
			prints(t, theirs, report.Contributions[1].Hash)
			assert.Contains(t, snarkjs(t, "zkey verify "+files+name+".zkey", circuit, ours.Hash), "ZKey Ok!")
		}

		// A file that is cut from a larger one has another top basis, and so gives another H.
		snarkjs(t, "powersoftau truncate pot.ptau")
		assert.Equal(t, report, must(r.VerifyPowers(ctx, "pot_04.ptau"))(t))
		require.NoError(t, r.PreparePowers(ctx, "pot_04.ptau", "again.ptau"))
		require.NotEqual(t, sections(read(t, "pot_04.ptau"))[12], sections(read(t, "again.ptau"))[12])
		for _, powers := range []string{"pot_04.ptau", "again.ptau"} {
			must(r.VerifyKey(ctx, "smaller.r1cs", powers, "smaller.zkey"))(t)
		}
		_, err := r.ContributeToPowers(ctx, "pot_04.ptau", "no.ptau", beacon)
		assert.ErrorContains(t, err, "it was cut from a ceremony of power 5")
	})
}

func TestTheCircuitHashIsSnarkjssAroundItsQuirks(t *testing.T) {
	fixture.Slow(t)
	eachCurve(t, func(t *testing.T, c curve.Curve) {
		r, ctx := open(t, pipelines.Config{}), t.Context()
		must(r.NewPowers(ctx, c, 16, "0.ptau"))(t)
		must(r.ContributeToPowers(ctx, "0.ptau", "1.ptau", ceremony.Source{}))(t)
		require.NoError(t, r.PreparePowers(ctx, "1.ptau", "pot.ptau"))
		snarkjs(t, "powersoftau truncate pot.ptau")
		var hashes []ceremony.Hash
		for i, test := range []struct {
			log    int
			powers string
		}{{15, "pot_15.ptau"}, {15, "pot.ptau"}, {16, "pot.ptau"}, {14, "pot_14.ptau"}, {14, "pot.ptau"}} {
			key := strconv.Itoa(i) + ".zkey"
			writeCircuit(t, "circuit.r1cs", c, 1<<(test.log-1)+1)
			hashes = append(hashes, must(r.NewKey(ctx, "circuit.r1cs", test.powers, key))(t))
			snarkjs(t, "groth16 setup circuit.r1cs "+test.powers+" theirs.zkey", hashes[i])
			sameFiles(t, "theirs.zkey", key)
			must(r.VerifyKey(ctx, "circuit.r1cs", test.powers, key))(t)
		}
		assert.NotEqual(t, hashes[0], hashes[1])
		assert.Equal(t, hashes[3], hashes[4])
	})
}
