//go:build linux

package cli_test

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/sourcegraph/conc/iter"

	"github.com/provegraph/provegraph/groth16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/fixture"
)

// expect runs a command line, and returns all that it printed.
func expect(t *testing.T, want int, line string) string {
	t.Helper()
	code, stdout, stderr := run(t.Context(), strings.Fields(line)...)
	require.Equal(t, want, code, "%s: %s", line, stderr)
	return stdout + stderr
}

func amongCircomFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("PROVEGRAPH_DEVICE", "cpu")
	circomFiles(t)
}

func TestFilesAsOtherToolsSaveThem(t *testing.T) {
	amongCircomFiles(t)
	proof, key, circuit := string(read(t, "proof.json")), string(read(t, "verification_key.json")), read(t, "circuit.r1cs")
	old := strings.NewReplacer("groth16", "groth", "vk_alpha", "vk_alfa", `"curve": "bn128",`, "")
	circuit[8] = 5 // sections
	writeFiles(t, map[string][]byte{
		"five.r1cs": circuit, "header.r1cs": circuit[:12], "old_proof": []byte(old.Replace(proof)), "old_key": []byte(old.Replace(key)),
		"padded_proof": []byte(proof + "\x00\x00\x00"), "padded_public": []byte("[\"33\"]\x00\x00"),
		"wrapped":  fmt.Appendf(nil, `{"proof": %s, "publicSignals": ["33"]}`, proof),
		"packed":   []byte(`["5", "2", "3", "4", "5", "6", "7", "8"]`),
		"w.json":   []byte("\ufeff[\r\n \"1\",\r\n 33, \"0x3\", \"11\"]"),
		"e4.json":  []byte(`{"a": "12e4", "b": 1}`),
		"exp.json": []byte(`{"a": 1.5e3, "b": "1e+1"}`),
	})
	for _, line := range []string{
		"setup five.r1cs k.zkey k.json", "verify old_key public.json old_proof", "inspect old_key",
		"verify verification_key.json padded_public padded_proof", "verify verification_key.json public.json wrapped",
		"verify verification_key.json wrapped wrapped", "calldata wrapped wrapped",
		"prove circuit.zkey w.json p.json s.json", "verify verification_key.json public.json p.json",
		"fullprove exp.json circuit.wasm circuit.zkey p.json s.json",
	} {
		expect(t, 0, line)
	}
	writeFiles(t, map[string][]byte{"null": []byte("null"), "none_key": read(t, fixture.NoPublic.VerifyingKey()), "none": read(t, fixture.NoPublic.Proof())})
	expect(t, 0, "verify none_key null none")
	assert.JSONEq(t, `["15000"]`, string(read(t, "s.json")))
	assert.Contains(t, expect(t, 0, "inspect wrapped"), "snarkjs proof")
	assert.NotContains(t, expect(t, 0, "inspect packed"), "public")
	for line, want := range map[string]string{
		"inspect header.r1cs":                                       "it has no section 1 (header)",
		"verify verification_key.json public.json packed":           "it is a JSON list, not a JSON proof",
		"prove circuit.zkey packed p.json s.json":                   "does not start with the constant 1",
		"fullprove e4.json circuit.wasm circuit.zkey p.json s.json": `signal "a" is a string of digits with an e`,
	} {
		assert.Contains(t, expect(t, 2, line), want)
	}
}

func TestAChunkedKeyProves(t *testing.T) {
	amongCircomFiles(t)
	for rest := read(t, "circuit.zkey")[12:]; len(rest) > 0; {
		letter, end := string('a'+rest[0]), 12+binary.LittleEndian.Uint64(rest[4:])
		writeFiles(t, map[string][]byte{"c.zkey" + letter: append([]byte("zky"+letter+"\x01\x00\x00\x00\x01\x00\x00\x00"), rest[4:end]...)})
		rest = rest[end:]
	}
	for _, name := range []string{"c.zkey", "c.zkeyb", "c.zkeyk"} {
		expect(t, 0, "prove "+name+" witness.wtns p.json s.json")
		expect(t, 0, "verify verification_key.json s.json p.json")
	}
	assert.Contains(t, expect(t, 0, "inspect c.zkeyf"), "circom proving key")
	require.NoError(t, os.Rename("c.zkeye", "piece"))
	assert.Contains(t, expect(t, 2, "prove c.zkey witness.wtns p.json s.json"), "c.zkeye: this piece of the chunked key cannot be read")
	assert.Contains(t, expect(t, 2, "prove piece witness.wtns p.json s.json"), "it is a piece of a chunked proving key")
}

func TestAKeysContributions(t *testing.T) {
	amongCircomFiles(t)
	snarkjs := func(line string) string { return fixture.Snarkjs(t, strings.Fields(line)...) }
	snarkjs("powersoftau new bn128 2 0.ptau")
	snarkjs("powersoftau contribute 0.ptau 1.ptau -e=entropy")
	snarkjs("powersoftau prepare phase2 1.ptau 2.ptau")
	snarkjs("groth16 setup circuit.r1cs 2.ptau 0.zkey")
	assert.Contains(t, expect(t, 0, "inspect 0.zkey"), "anyone can forge proofs")

	words := regexp.MustCompile(`\b[0-9a-f]{8}\b`).FindAllString(snarkjs("zkey contribute 0.zkey 1.zkey --name=first -e=entropy"), -1)
	snarkjs("zkey beacon 1.zkey 2.zkey 0102 10")
	described := expect(t, 0, "inspect 2.zkey")
	assert.Regexp(t, `contributions +2\n`, described)
	assert.Regexp(t, `contribution 1 +"first", hash `+strings.Join(words[len(words)-16:], "")+`\ncontribution 2 +"", hash \w+, from a beacon`, described)
	assert.NotContains(t, described+expect(t, 0, "prove 2.zkey witness.wtns p.json s.json"), "forge")
}

func TestStandardInputMayBeASocket(t *testing.T) {
	amongCircomFiles(t)
	defer func(stdin *os.File) { os.Stdin = stdin }(os.Stdin)
	for _, name := range []string{"-", "/dev/fd/N"} {
		pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
		require.NoError(t, err)
		os.Stdin = socketWith(t, read(t, "witness.wtns"), pair)
		expect(t, 0, "prove circuit.zkey "+strings.Replace(name, "N", fmt.Sprint(pair[0]), 1)+" p.json s.json")
		require.NoError(t, os.Stdin.Close())
	}
}

func socketWith(t *testing.T, data []byte, pair [2]int) *os.File {
	_, err := syscall.Write(pair[1], data)
	require.NoError(t, err)
	require.NoError(t, syscall.Close(pair[1]))
	return os.NewFile(uintptr(pair[0]), "socket")
}

// BenchmarkVerify checks 512 proofs from their files, on every core.
func BenchmarkVerify(b *testing.B) {
	const count, c = 512, fixture.Multiplier
	dir := b.TempDir()
	inputs := []string{"batch", c.Key(), "--device", "cpu", "--out", dir}
	for i := range count {
		inputs = append(inputs, filepath.Join(dir, fmt.Sprint(i, ".w")))
		require.NoError(b, os.WriteFile(inputs[len(inputs)-1], fmt.Appendf(nil, "[1, %d, %[1]d, 1]", i), 0o600))
	}
	code, _, stderr := run(b.Context(), inputs...)
	require.Zero(b, code, stderr)
	b.Run("loop", func(b *testing.B) {
		vk, err := circom.ReadVerifyingKey(c.VerifyingKey())
		require.NoError(b, err)
		for b.Loop() {
			iter.ForEachIdx(make([]struct{}, count), func(i int, _ *struct{}) {
				stem := filepath.Join(dir, fmt.Sprint(i))
				claim, err := circom.ReadClaim(vk, stem+".public.json", stem+".proof.json")
				assert.NoError(b, cmp.Or(err, groth16.Verify(vk, claim.Public, claim.Proof)))
			})
		}
	})
	b.Run("together", func(b *testing.B) {
		for b.Loop() {
			_, stdout, stderr := run(b.Context(), "verify", c.VerifyingKey(), dir)
			require.Contains(b, stdout, "512 of 512", stderr)
		}
	})
}
