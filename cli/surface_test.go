//go:build linux

package cli_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/consensys/gnark-crypto/ecc"
	gnark "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/backend/plonk"
	"github.com/consensys/gnark/backend/witness"
	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/frontend/cs/r1cs"
	"github.com/consensys/gnark/frontend/cs/scs"
	"github.com/consensys/gnark/test/unsafekzg"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/provegraph/provegraph/internal/fixture"
)

// Each value gives a public signal, and about 100 constraints of bits, a division and full-size products.
const surfaceCircuit = `pragma circom 2.1.0;
	include "circomlib/circuits/comparators.circom";
	template T(n) {
		signal input in[n]; signal output out[n]; signal bits[n][32], zero[n], x[n][65];
		for (var i = 0; i < n; i++) {
			bits[i] <== Num2Bits(32)(in[i]);
			zero[i] <== IsZero()(in[i] - 7);
			x[i][0] <== in[i] + zero[i];
			for (var j = 0; j < 64; j++) { x[i][j + 1] <== x[i][j] * (x[i][j] + bits[i][j \ 2]) + j; }
			out[i] <== x[i][64];
		}
	}
	component main = T(%d);`

// surfaceGnark is much the same, in gnark.
type surfaceGnark struct {
	In []frontend.Variable `gnark:",public"`
}

func (c *surfaceGnark) Define(api frontend.API) error {
	for _, in := range c.In {
		bits, x := api.ToBinary(in, 32), api.Add(in, api.IsZero(api.Sub(in, 7)))
		for j := range 64 {
			x = api.Add(api.Mul(x, api.Add(x, bits[j/2])), j)
		}
		api.AssertIsDifferent(x, 0)
	}
	return nil
}

// BenchmarkSurface times the rows of testdata/surface: the commands, the service's methods and the clients' calls, beside
// snarkjs and gnark. Run it with -benchtime 1x. A row's processor time includes the service's.
func BenchmarkSurface(b *testing.B) {
	require.NoError(b, unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
	for _, size := range []struct {
		name, sector        string
		values, power, many int
	}{{"small", "2KiB", 2, 8, 4}, {"large", "512MiB", 1000, 11, 256}} {
		b.Run(size.name, func(b *testing.B) {
			enterSurface(b, size.values, size.power, size.many)
			b.Setenv("P", strconv.Itoa(size.power))
			b.Setenv("SECTOR", size.sector)
			served := serveSurface(b)
			for row := range strings.Lines(string(read(b, "rows.txt"))) {
				if columns := strings.Split(row, " | "); len(columns) > 1 {
					b.Run(columns[0], func(b *testing.B) {
						before := served()
						used, peak := shell(b, 0, call+columns[1])
						b.StopTimer()
						b.ReportMetric((used + orphans() + served() - before).Seconds(), "cpu-s")
						b.ReportMetric(peak, "peak-MB")
						if len(columns) > 2 {
							used, _ = shell(b, 0, columns[2])
							b.ReportMetric(used.Seconds(), "peer-cpu-s")
						}
					})
				}
			}
		})
	}
}

// call posts a message to a method, and leaves the answer in a file. An answer's job stands for its id. stream sends the witness to a streamed one.
const call = `call() {
	case $2 in
	request) printf '{"key": "c", "inputs": [{"json": %s}]}' "$(cat input.json)";;
	claim) printf '{"key": "c", "proofJson": %s, "publicJson": %s}' "$(cat proof.json)" "$(cat public.json)";;
	answer) printf '{%s}' "$(grep -o '"id": *"[0-9a-f]*"' answer)";;
	esac > message
	curl -sf --unix-socket socket --json @message -o answer http://localhost/provegraph.v1.ProverService/$1
}
stream() {
	printf '{"request": {"key": "c"}, "data": "%s", "last": true}' "$(base64 -w0 c.wtns)" > body
	n=$(wc -c < body)
	printf "$(printf '\\%o' 0 $((n >> 24)) $((n >> 16 & 255)) $((n >> 8 & 255)) $((n & 255)))" | cat - body > message
	curl -sf --unix-socket socket -H 'Content-Type: application/connect+json' --data-binary @message -o answer http://localhost/provegraph.v1.ProverService/$1
}
`

// enterSurface makes a directory with the rows' inputs.
func enterSurface(b *testing.B, values, power, many int) {
	root, modules := fixture.Root(), fixture.NodeModules(b)
	b.Chdir(b.TempDir())
	require.NoError(b, os.CopyFS(".", os.DirFS(filepath.Join(root, "cli", "testdata", "surface"))))
	setCommandsEnvironment(b)
	b.Setenv("AT", "--server unix:socket")
	b.Setenv("PATH", os.Getenv("PATH")+":"+filepath.Join(modules, ".bin"))
	b.Setenv("NODE_PATH", modules)
	b.Setenv("PYTHONPATH", filepath.Join(root, "clients", "python", "src"))
	compile := func(values int) string {
		return filepath.Join(fixture.Circom(b, fmt.Sprintf(surfaceCircuit, values), "--r1cs", "--O2"), "..", "..")
	}
	shell(b, 0, fmt.Sprintf(`set -e; cp %q/circuit.r1cs c.r1cs; cp %[1]q/*/circuit.wasm c.wasm; cp %q/circuit.r1cs less.r1cs
		echo "{\"in\": [$(seq -s, %d)]}" > input.json
		mkdir keys many; cp $N/circuit.zkey keys/tiny.zkey; for i in $(seq %d); do cp $N/witness.wtns many/$i.wtns; done
		%[5]q/node_modules/.bin/tsc -p %[5]q --outDir provegraph`, compile(values), compile(1<<power/110), values, many, filepath.Join(root, "clients", "node")))

	circuit := &surfaceGnark{make([]frontend.Variable, values)}
	assignment := &surfaceGnark{make([]frontend.Variable, values)}
	for i := range values {
		assignment.In[i] = i
	}
	store("g.r1cs", must(frontend.Compile(ecc.BN254.ScalarField(), r1cs.NewBuilder, circuit)).WriteTo)
	store("p.scs", must(frontend.Compile(ecc.BN254.ScalarField(), scs.NewBuilder, circuit)).WriteTo)
	store("g.witness", must(frontend.NewWitness(assignment, ecc.BN254.ScalarField())).WriteTo)
}

// serveSurface starts a service, and returns a function that gives its processor time.
func serveSurface(b *testing.B) func() time.Duration {
	server := exec.CommandContext(b.Context(), "provegraph", "serve", "--keys", "keys", "--data", "data", "--listen", "unix:socket")
	require.NoError(b, server.Start())
	b.Cleanup(func() { _ = server.Wait() })
	return func() (used time.Duration) {
		for _, ticks := range strings.Fields(string(read(b, fmt.Sprintf("/proc/%d/stat", server.Process.Pid))))[13:15] {
			used += time.Duration(must(strconv.Atoi(ticks))) * 10 * time.Millisecond
		}
		return used
	}
}

// orphans returns the processor time of the private processes that have outlived their clients.
func orphans() (used time.Duration) {
	time.Sleep(100 * time.Millisecond) // they have closed their output, and are about to end
	for {
		var usage unix.Rusage
		if pid, _ := unix.Wait4(-1, nil, unix.WNOHANG, &usage); pid <= 0 {
			return used
		}
		used += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
}

// plainGnark is a command that does the work of ours with gnark alone.
func plainGnark() {
	system, pk, vk, proof := gnark.NewCS(ecc.BN254), gnark.NewProvingKey(ecc.BN254), gnark.NewVerifyingKey(ecc.BN254), gnark.NewProof(ecc.BN254)
	values := must(witness.New(ecc.BN254.ScalarField()))
	load := func(files map[string]func(io.Reader) (int64, error)) {
		for path, from := range files {
			must(from(bytes.NewReader(must(os.ReadFile(path)))))
		}
	}
	switch os.Args[1] {
	case "setup":
		load(map[string]func(io.Reader) (int64, error){"g.r1cs": system.ReadFrom})
		pk, _, err := gnark.Setup(system)
		store("peer.g.pk", must(pk, err).WriteRawTo)
	case "prove":
		load(map[string]func(io.Reader) (int64, error){"g.r1cs": system.ReadFrom, "g.pk": pk.UnsafeReadFrom, "g.witness": values.ReadFrom})
		store("peer.g.proof", must(gnark.Prove(system, pk, values)).WriteTo)
	case "verify":
		load(map[string]func(io.Reader) (int64, error){"g.vk": vk.ReadFrom, "g.proof": proof.ReadFrom, "g.public": values.ReadFrom})
		must(0, gnark.Verify(proof, vk, values))
	case "plonk-setup":
		system := plonk.NewCS(ecc.BN254)
		load(map[string]func(io.Reader) (int64, error){"p.scs": system.ReadFrom})
		srs, lagrange, err := unsafekzg.NewSRS(system)
		pk, _, err := plonk.Setup(system, must(srs, err), lagrange)
		store("peer.p.pk", must(pk, err).WriteRawTo)
	case "plonk-prove":
		system, pk := plonk.NewCS(ecc.BN254), plonk.NewProvingKey(ecc.BN254)
		load(map[string]func(io.Reader) (int64, error){"p.scs": system.ReadFrom, "p.pk": pk.UnsafeReadFrom, "g.witness": values.ReadFrom})
		store("peer.p.proof", must(plonk.Prove(system, pk, values)).WriteTo)
	case "plonk-verify":
		vk, proof := plonk.NewVerifyingKey(ecc.BN254), plonk.NewProof(ecc.BN254)
		load(map[string]func(io.Reader) (int64, error){"p.vk": vk.ReadFrom, "p.proof": proof.ReadFrom, "p.public": values.ReadFrom})
		must(0, plonk.Verify(proof, vk, values))
	}
}

func store(path string, write func(io.Writer) (int64, error)) {
	var data bytes.Buffer
	must(write(&data))
	must(0, os.WriteFile(path, data.Bytes(), 0o600))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
