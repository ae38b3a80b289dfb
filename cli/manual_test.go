//go:build linux

package cli_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/internal/gnarktest"
	"github.com/provegraph/provegraph/internal/standin"
)

// TestTheManualsCommandsRun runs every page's commands in order, among the files
// that they name. Those of the performance page need a card.
func TestTheManualsCommandsRun(t *testing.T) {
	collector := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer collector.Close()
	here := strings.NewReplacer("--log-size 20", "--log-size 6", "--time 3m", "--time 1s", "http://localhost:4318", collector.URL)
	block, command := regexp.MustCompile("(?s)```sh\n(.*?)```"), regexp.MustCompile(`(?m)^(?:(\w+)=(\S+) )?(?:bin/)?provegraph ([^#\n]*)`)

	for page, prepare := range map[string]func(*testing.T){
		"README.md": circomFiles, "docs/circom.md": circomFiles, "docs/tracing.md": traceFiles, "docs/tutorial.md": tutorialFiles, "docs/faster.md": circomFiles,
		"docs/ceremony.md": circomFiles, "docs/gnark.md": gnarkFiles, "docs/filecoin.md": func(*testing.T) {}, "docs/install.md": twoCards,
	} {
		t.Run(page, func(t *testing.T) {
			text := strings.Join(block.FindAllString(string(read(t, filepath.Join(fixture.Root(), page))), -1), "\n")
			lines := command.FindAllStringSubmatch(here.Replace(text), -1)
			require.NotEmpty(t, lines)
			t.Chdir(t.TempDir())
			t.Setenv("XDG_CACHE_HOME", t.TempDir())
			t.Setenv("PROVEGRAPH_DEVICE", "cpu")
			prepare(t)
			for _, line := range lines {
				if strings.HasPrefix(line[3], "serve ") || strings.Contains(line[3], "/var/tmp/") {
					continue // the tests of the service and the scripts run these with keys of their own
				}
				t.Run(line[3], func(t *testing.T) {
					if line[1] != "" {
						t.Setenv(line[1], line[2])
					}
					own, verifier, inEVM := strings.Cut(line[3], " | node verify.mjs ")
					args := strings.Fields(own)
					if args[0] == "setup" { // the page's reader has no key yet
						require.NoError(t, errors.Join(os.RemoveAll(args[2]), os.RemoveAll(args[3])))
					}
					code, stdout, stderr := run(t.Context(), args...)
					require.Zero(t, code, stderr)
					if inEVM {
						assert.Regexp(t, `^true, \d+ gas$`, fixture.EVM(t, verifier, stdout)[1])
					}
				})
			}
		})
	}
}

// TestTheManualsServiceRuns runs the first commands of the service's page, and its
// request, on a socket in place of the default port.
func TestTheManualsServiceRuns(t *testing.T) {
	curl, page := fixture.Program(t, "curl"), string(read(t, filepath.Join(fixture.Root(), "docs", "service.md")))
	words := func(pattern string) []string {
		match := regexp.MustCompile(pattern).FindStringSubmatch(page)
		require.NotNil(t, match, pattern)
		return match[1:]
	}
	command := func(name string) []string { return strings.Fields(words(`provegraph (` + name + ` [^#)\n]*)`)[0]) }
	t.Chdir(t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("PROVEGRAPH_DEVICE", "cpu")
	circomFiles(t)
	writeFiles(t, map[string][]byte{"keys/circuit.zkey": read(t, "circuit.zkey"), "keys/circuit.wasm": read(t, "circuit.wasm")})
	require.NoError(t, os.Remove("proof.json"))

	ctx, stop := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	defer serving.Wait()
	defer stop()
	serve := append(command("serve"), "--listen", "unix:socket", "--min-free", "1MiB")
	serving.Go(func() {
		code, _, stderr := run(ctx, serve...)
		assert.Zero(t, code, stderr)
	})
	code, id, stderr := run(t.Context(), append(command("submit"), "--server", "unix:socket")...)
	require.Zero(t, code, stderr)
	await := append(command("await"), "--server", "unix:socket")
	await[slices.Index(await, "$id")] = strings.TrimSpace(id)
	for _, args := range [][]string{await, {"verify", "verification_key.json", "public.json", "proof.json"}} {
		code, _, stderr = run(t.Context(), args...)
		require.Zero(t, code, stderr)
	}

	request := words(`curl (\S+) -H '(.*)' \\\n +-d '(.*)'`)
	answer, err := exec.CommandContext(t.Context(), curl, "--unix-socket", "socket", request[0], "-H", request[1], "-d", request[2]).Output()
	require.NoError(t, err)
	require.Contains(t, string(answer), "STATE_SUCCEEDED")
}

func writeFiles(t *testing.T, files map[string][]byte) {
	for name, data := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, data, 0o700))
	}
}

func circomFiles(t *testing.T) {
	const c = fixture.Multiplier
	require.NoError(t, os.CopyFS(".", os.DirFS(c.Path("."))))
	input, manual := read(t, "input.json"), read(t, filepath.Join(fixture.Root(), "docs", "circom.md"))
	writeFiles(t, map[string][]byte{
		"inputs/a.json": input, "alice.json": input, "bob.json": input, "witnesses/a.wtns": read(t, c.Witness()),
		"calculator.yaml":     regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(manual)[1],
		"circuit_cpp/circuit": []byte("#!/bin/sh\ncp witness.wtns \"$2\"\n"),
	})
}

func tutorialFiles(t *testing.T) {
	circomFiles(t)
	page := read(t, filepath.Join(fixture.Root(), "docs", "tutorial.md"))
	assert.Contains(t, string(page), string(read(t, filepath.Join(fixture.Root(), "examples", "audit", "main.go"))))
	writeFiles(t, map[string][]byte{
		"circuit_js/circuit.wasm": read(t, "circuit.wasm"), "prover.yaml": regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(page)[1],
	})
}

func traceFiles(t *testing.T) {
	circomFiles(t)
	for _, name := range []string{"before.jsonl", "after.jsonl"} {
		code, _, stderr := run(t.Context(), "prove", "--trace", name, "circuit.zkey", "witness.wtns", "proof.json", "public.json")
		require.Zero(t, code, stderr)
	}
}

func gnarkFiles(t *testing.T) {
	saveGnark(t, "", gnarktest.New(t, curve.BN254, new(gnarktest.Square)))
	for from, to := range map[string]string{"r1cs": "circuit.r1cs", "pk": "proving.key", "vk": "verifying.key", "good": "witness.bin"} {
		require.NoError(t, os.Rename(from, to))
	}
}

func twoCards(t *testing.T) {
	writeFiles(t, map[string][]byte{"prover.yaml": []byte("driver: " + standin.New(t, standin.Config{Cards: 2, Memory: 1 << 30}).Path)})
}
