//go:build linux

package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func place(t *testing.T, path string, data []byte) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, data, 0o600))
}

// directory starts one that has a valid proof, and files that are no proofs.
func directory(t *testing.T) string {
	dir := t.TempDir()
	for to, from := range map[string]string{
		"good.proof.json": "proof.json", "good.public.json": "public.json", "input.json": "input.json",
		"vk.json": "verification_key.json", "c.zkey": "circuit.zkey", "generate_proof.circom": "circuit.circom", "public_key.json": "input.json",
	} {
		place(t, filepath.Join(dir, to), read(t, from))
	}
	return dir
}

func TestVerifyPairsTheLayoutsThatPeopleUse(t *testing.T) {
	amongCircomFiles(t)
	for proof, public := range map[string]string{
		"proof.json": "publicSignals.json", "x.proof": "x.public", "y.proof": "y.public.json", "proof_1.json": "public_1.json",
		"a_proof.json": "a_public_signals.json", "Proof.JSON": "Public.JSON", "alice.json": "alice.public.json", ".b.proof.json": ".b.public.json",
		"proofs/1.json": "public/1.json", "proofs/c.proof.json": "publics/c.public.json", "d.proof.txt": "d.pub.txt", "proof-7": "public-inputs-7",
	} {
		dir := directory(t)
		line := "verify verification_key.json " + dir
		place(t, filepath.Join(dir, proof), read(t, "proof.json"))
		assert.Contains(t, expect(t, 2, line), proof+": it lacks its public signals")
		place(t, filepath.Join(dir, public), read(t, "public.json"))
		assert.Contains(t, expect(t, 0, line), "2 of 2", proof)
		place(t, filepath.Join(dir, public), []byte(`["34"]`))
		assert.Contains(t, expect(t, 1, line), proof+": invalid proof")
	}
}

func TestVerifySkipsNothingThatMayBeAProof(t *testing.T) {
	amongCircomFiles(t)
	proof, elsewhere := string(read(t, "proof.json")), t.TempDir()
	place(t, elsewhere+"/proof.json", []byte(proof))
	place(t, elsewhere+"/public.json", []byte(`["34"]`))
	write := func(text string) func(string) error {
		return func(path string) error { return os.WriteFile(path, []byte(text), 0o600) }
	}
	link := func(to string) func(string) error { return func(path string) error { return os.Symlink(to, path) } }
	for name, c := range map[string]struct {
		create func(path string) error
		code   int
	}{
		"linked":         {link(elsewhere), 1},
		"loop":           {link("."), 0},
		"broken":         {link("nowhere"), 2},
		"late":           {write(fmt.Sprintf(`{"publicSignals": ["34"%s], "proof": %s}`, strings.Repeat(" ", 2000), proof)), 1},
		"all.json":       {write("[" + proof + "]"), 2},
		"unmarked":       {write("\x00" + strings.Join(strings.Split(proof, ""), "\x00")), 2},
		"cut":            {write(proof[:100]), 2},
		"e.proof.json":   {write(""), 2},
		"proof.json.gz":  {write("\x1f\x8b"), 2},
		"pipe.proof":     {func(path string) error { return syscall.Mkfifo(path, 0o600) }, 2},
		"good.pub.json":  {write(`["34"]`), 1},
		"x.public.json":  {write(`["33"]`), 2},
		"._x.proof.json": {write("\x00\x05\x16\x07"), 0},
	} {
		dir := directory(t)
		require.NoError(t, c.create(filepath.Join(dir, name)))
		expect(t, c.code, "verify verification_key.json "+dir)
	}
}
