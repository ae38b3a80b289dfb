package ceremony_test

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/ceremony"
	"github.com/provegraph/provegraph/ceremony/internal/secret"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/standin"
)

// contributeAndPause is the child. It waits for its parent as each contribution starts, and after it.
func contributeAndPause(t *testing.T, device string) {
	config, parent := onCPU, bufio.NewReader(os.Stdin)
	if device == "card" {
		config = onCard(standin.New(t, standin.Config{Memory: 16 << 20}).Path)
	}
	pause := func() {
		fmt.Println("paused")
		must(parent.ReadString('\n'))(t)
	}
	r := open(t, config)
	r.Progress = func(part string, done, _ int64) {
		if part == "contributing" && done == 0 {
			pause()
		}
	}
	must(r.ContributeToPowers(t.Context(), "1.ptau", device+".ptau", beacon))(t)
	pause()
	must(r.ContributeToKey(t.Context(), "1.zkey", device+".zkey", beacon))(t)
	pause()
}

// beaconSecrets returns each form in which the contributions hold the beacon's secrets, by halves.
func beaconSecrets(c curve.Curve, points int) map[[16]byte]string {
	seed := beacon.Beacon
	for range 1 << beacon.Exponent {
		digest := sha256.Sum256(seed)
		seed = digest[:]
	}
	stream, forms := secret.Seeded(c, seed), map[[16]byte]string{}
	add := func(name string, value []byte) { forms[[16]byte(value)], forms[[16]byte(value[16:])] = name, name }
	for word := range slices.Chunk(seed, 4) {
		slices.Reverse(word)
	}
	add("the stream's key", seed)
	tau, alpha, beta := stream.Secret(), stream.Secret(), stream.Secret()
	for name, factor := range map[string]*secret.Secret{"tau": tau, "alpha": alpha, "beta": beta, "1/delta": tau.Inverse()} {
		plain, digits := make([]curve.Scalar, points), make([]arith.Digits, points)
		secret.Powers(c, plain, factor, tau, 0)
		arith.ID(c).Lists(1).Split(digits, plain)
		for i, k := range plain {
			if k == (curve.Scalar{1}) {
				continue
			}
			add(fmt.Sprintf("%s tau^%d", name, i), arith.Bytes(plain[i:]))
			add(fmt.Sprintf("%s tau^%d in digits", name, i), arith.View[byte](digits[i:]))
			if factor != alpha || i > 0 { // a key's contribution draws those bytes as the x of a public point
				add(fmt.Sprintf("%s tau^%d in Montgomery form", name, i), arith.Bytes([]curve.Scalar{arith.ID(c).Fr().ToMontgomery(k)}))
			}
		}
	}
	return forms
}

// search returns the names of the values that a process's writable memory has.
func search(t *testing.T, pid int, values map[[16]byte]string) (found []string) {
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", pid))
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("this system does not let a process read its child's memory")
	}
	require.NoError(t, err)
	defer func() { _ = memory.Close() }()
	for line := range bytes.Lines(read(t, fmt.Sprintf("/proc/%d/maps", pid))) {
		var from, to int64
		var mode string
		if _, err := fmt.Sscanf(string(line), "%x-%x %s", &from, &to, &mode); err != nil || !strings.HasPrefix(mode, "rw") {
			continue
		}
		data := make([]byte, to-from)
		n, _ := memory.ReadAt(data, from) // a mapping may have gone meanwhile
		for i := 0; i+16 <= n; i += 4 {
			if le.Uint64(data[i:]) == 0 {
				continue
			}
			if name, ok := values[[16]byte(data[i:])]; ok {
				found = append(found, fmt.Sprintf("%s at %x", name, from+int64(i)))
			}
		}
	}
	return found
}

// The stand-in keeps a card's memory in the process, so the search covers that too.
func TestNoSecretStaysInMemory(t *testing.T) {
	const variable = "CONTRIBUTE_ON"
	if device := os.Getenv(variable); device != "" {
		contributeAndPause(t, device)
		return
	}
	self := must(os.Executable())(t)
	t.Chdir(t.TempDir())
	writeCircuit(t, "circuit.r1cs", curve.BN254, 16)
	runCeremony(t, open(t, onCPU), curve.BN254, 4, "", ceremony.Source{})
	secrets := beaconSecrets(curve.BN254, 32)
	for _, device := range []string{"cpu", "card"} {
		child := exec.CommandContext(t.Context(), self, "-test.run", t.Name())
		child.Env = append(os.Environ(), variable+"="+device)
		in, out := must(child.StdinPipe())(t), bufio.NewReader(must(child.StdoutPipe())(t))
		require.NoError(t, child.Start())
		for _, during := range []bool{true, false, true, false} {
			require.Equal(t, "paused\n", must(out.ReadString('\n'))(t))
			found := search(t, child.Process.Pid, secrets)
			assert.Equal(t, during, len(found) > 0, "on the %s: %q", device, found)
			must(in.Write([]byte("\n")))(t)
		}
		require.NoError(t, child.Wait())
	}
}
