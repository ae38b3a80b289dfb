package ceremony_test

import (
	"bytes"
	"fmt"
	"math/big"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/ceremony"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/fixture"
)

// changedCalls returns calldata with each value changed in turn, and then moved out of its field, and with each point replaced.
func changedCalls(calldata string) (calls []string) {
	const c = curve.BN254
	values := regexp.MustCompile(`0x\w+`).FindAllString(calldata, -1)
	with := func(first int, others ...string) {
		changed := slices.Clone(values)
		copy(changed[first:], others)
		calls = append(calls, `"`+strings.Join(changed, `","`)+`"`)
	}
	for i, text := range values {
		value, _ := new(big.Int).SetString(text, 0)
		modulus := c.Modulus()
		if i < 8 {
			modulus = arith.BN254.Group(1).BaseModulus()
		}
		with(i, new(big.Int).Add(value, big.NewInt(1)).String())
		with(i, new(big.Int).Add(value, modulus).String())
	}
	outside, _ := c.PointFromBytes(g2, fixture.OutsideGroup(c.PointSize(g2)))
	for first, points := range map[int][]curve.Point{0: {c.Generator(g1), c.Infinity(g1)}, 2: {c.Generator(g2), c.Infinity(g2), outside}, 6: {c.Generator(g1), c.Infinity(g1)}} {
		for _, p := range points {
			var words []string
			for word := range slices.Chunk(circom.Hashed(p), 32) {
				words = append(words, fmt.Sprintf("%#x", word))
			}
			with(first, words...)
		}
	}
	return calls
}

func TestTheContractVerifiesInAnEVM(t *testing.T) {
	if testing.Short() {
		t.Skip("solc takes seconds to start")
	}
	t.Chdir(t.TempDir())
	for _, c := range []fixture.Circuit{fixture.Multiplier, fixture.Linear, fixture.NoPublic} {
		var text bytes.Buffer
		require.NoError(t, ceremony.WriteSolidityVerifier(&text, must(circom.ReadVerifyingKey(c.VerifyingKey()))(t)))
		require.NoError(t, os.WriteFile("ours.sol", text.Bytes(), 0o600))
		good := must(circom.Calldata(c.Public(), c.Proof()))(t)
		bad := changedCalls(good)
		answers := fixture.EVM(t, "ours.sol", good+"\n"+strings.Join(bad, "\n"))
		require.Len(t, answers, 2+len(bad))
		for i, answer := range answers[2:] {
			assert.Regexp(t, "^false", answer, bad[i])
		}
		var ours, theirs int
		must(fmt.Sscanf(answers[1], "true, %d gas", &ours))(t)
		if c == fixture.NoPublic {
			continue // snarkjs's contract has a list of no elements, which Solidity refuses
		}
		snarkjs(t, "zkey export solidityverifier "+c.Key()+" theirs.sol")
		peer := fixture.EVM(t, "theirs.sol", good)
		must(fmt.Sscanf(peer[1], "true, %d gas", &theirs))(t)
		assert.Equal(t, peer[0], answers[0])
		assert.LessOrEqual(t, ours, theirs)
		t.Logf("%s: %d gas, and snarkjs's %d", answers[0], ours, theirs)
	}
}
