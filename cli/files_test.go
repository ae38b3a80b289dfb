//go:build linux

package cli_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/provegraph/provegraph/cli"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/internal/gnarktest"
)

// piped returns the path of a pipe that gives data.
func piped(t *testing.T, data []byte) string {
	r, w, err := os.Pipe()
	require.NoError(t, err)
	var writing sync.WaitGroup
	writing.Go(func() {
		_, _ = w.Write(data) // the reader may stop early
		_ = w.Close()
	})
	t.Cleanup(func() {
		_ = r.Close()
		writing.Wait()
	})
	return fmt.Sprintf("/dev/fd/%d", r.Fd())
}

func succeed(t *testing.T, args ...string) (stdout string) {
	t.Helper()
	code, stdout, stderr := run(t.Context(), args...)
	require.Zero(t, code, stderr)
	return stdout
}

// shuffled writes a file of circom's with its sections in reverse, after an unknown
// one of that size, which is sparse. It leaves out a zkey's contributions.
func shuffled(t *testing.T, from, to string, gap int64) {
	const frame, contributions, unknown = 12, 10, 99
	le, data := binary.LittleEndian, read(t, from)
	var sections [][]byte
	for rest := data[frame:]; len(rest) > 0; {
		size := frame + le.Uint64(rest[4:])
		if le.Uint32(rest) != contributions {
			sections = append(sections, rest[:size])
		}
		rest = rest[size:]
	}
	slices.Reverse(sections)
	head := le.AppendUint64(le.AppendUint32(le.AppendUint32(slices.Clone(data[:8]), uint32(len(sections)+1)), unknown), uint64(gap))
	require.NoError(t, os.WriteFile(to, head, 0o600))
	f, err := os.OpenFile(to, os.O_WRONLY, 0)
	require.NoError(t, err)
	_, err = f.WriteAt(slices.Concat(sections...), int64(len(head))+gap)
	require.NoError(t, err)
	require.NoError(t, f.Close())
}

func TestBinaryFilesAsPeopleHaveThem(t *testing.T) {
	t.Setenv("PROVEGRAPH_DEVICE", "cpu")
	const c = fixture.Nested
	for form, save := range map[string]func(t *testing.T, path string) string{
		"over 4 GiB, in any order, under a path with spaces": func(t *testing.T, path string) string {
			to := filepath.Join("my files", "the "+filepath.Base(path))
			require.NoError(t, os.MkdirAll("my files", 0o700))
			shuffled(t, path, to, 5<<30)
			return to
		},
		"from pipes, in any order": func(t *testing.T, path string) string {
			shuffled(t, path, "file", 3)
			return piped(t, read(t, "file"))
		},
	} {
		t.Run(form, func(t *testing.T) {
			t.Chdir(t.TempDir())
			succeed(t, "prove", save(t, c.Key()), save(t, c.Witness()), "proof.json", "public.json")
			succeed(t, "verify", c.VerifyingKey(), c.Public(), "proof.json")
			assert.JSONEq(t, string(read(t, c.Public())), string(read(t, "public.json")))

			succeed(t, "setup", save(t, c.R1CS()), "new.zkey", "vk.json")
			succeed(t, "prove", "new.zkey", c.Witness(), "proof.json", "public.json")
			succeed(t, "verify", "vk.json", c.Public(), "proof.json")
		})
	}
}

func TestTextAsPeopleHaveIt(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Chdir(t.TempDir())
	const c = fixture.Nested
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) func(string) string {
		return func(text string) string {
			encoded, err := unicode.UTF16(order, mark).NewEncoder().String(text)
			require.NoError(t, err)
			return encoded
		}
	}
	calculate := func(t *testing.T, input string) []byte {
		succeed(t, "witness", c.Path("circuit.wasm"), input, "witness.wtns")
		return read(t, "witness.wtns")
	}
	settings := succeed(t, "config", "--set=resources={host-memory: 16000000000, vram: 17179869184, pinned-memory: 17179869184, gpu-slots: 2}")

	for form, change := range map[string]func(string) string{
		"with a byte-order mark":       func(text string) string { return "\ufeff" + text },
		"with CRLF":                    func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"in UTF-16":                    utf16(unicode.LittleEndian, unicode.UseBOM),
		"in big-endian UTF-16":         utf16(unicode.BigEndian, unicode.UseBOM),
		"with numbers for its strings": func(text string) string { return regexp.MustCompile(`"(\d+)"`).ReplaceAllString(text, "$1") },
	} {
		t.Run(form, func(t *testing.T) {
			save := func(name string, text []byte) string {
				require.NoError(t, os.WriteFile(name, []byte(change(string(text))), 0o600))
				return name
			}
			succeed(t, "verify", save("vk", read(t, c.VerifyingKey())), save("public", read(t, c.Public())), save("proof", read(t, c.Proof())))
			assert.Equal(t, read(t, c.Witness()), calculate(t, save("input", read(t, c.Path("input.json")))))
			for name, text := range map[string]string{
				"c.yaml": "resources:\n  host-memory: 16 GB\n  vram: 16GiB\n  pinned-memory: 16g\n  gpu-slots: \"2\"\n",
				"c.toml": "[resources]\nhost-memory = '16 GB'\nvram = '16GiB'\npinned-memory = '16g'\ngpu-slots = \"2\"\n",
				"c.json": "{\"resources\":\n" + `{"host-memory": "16 GB", "vram": "16GiB", "pinned-memory": "16g", "gpu-slots": "2"}}`,
			} {
				assert.Equal(t, settings, succeed(t, "config", "--config", save(name, []byte(text))), name)
			}
		})
	}
}

func TestAFailedDownloadIsCalledWhatItIs(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	enterSpoiltFiles(t)
	saveGnark(t, "g.", gnarktest.New(t, curve.BN254, new(gnarktest.Square)))
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(read(t, "a.zkey"))
	require.NoError(t, err)
	require.NoError(t, w.Close())

	for want, data := range map[string][]byte{
		"a Git LFS pointer":   read(t, "lfs.zkey"),
		"an HTML or XML page": []byte("\r\n<!DOCTYPE html>\n<title>404 Not Found</title>"),
		"a gzip file":         packed.Bytes(),
	} {
		require.NoError(t, os.WriteFile("FILE", data, 0o600))
		for _, line := range []string{
			"prove FILE a.wtns p q", "prove a.zkey FILE p q", "batch FILE a.wtns", "setup FILE p q", "witness FILE public.json p",
			"verify FILE public.json proof.json", "verify vk.json FILE proof.json", "verify vk.json public.json FILE",
			"gnark prove FILE g.pk g.vk g.good p q", "gnark prove g.r1cs FILE g.vk g.good p q", "gnark verify FILE p q",
			"inspect FILE", "timeline FILE", "config --config FILE",
		} {
			code, _, stderr := run(t.Context(), strings.Fields(line)...)
			assert.Equal(t, 2, code, line)
			assert.Contains(t, stderr, "FILE: it is "+want, line)
		}
	}
}

func TestReadOnlyDirectory(t *testing.T) {
	dir, out := t.TempDir(), t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(fixture.Nested.Path(""))))
	t.Chdir(dir)
	t.Setenv("PROVEGRAPH_DEVICE", "cpu")
	t.Setenv("XDG_CACHE_HOME", dir)
	for path, mode := range map[string]os.FileMode{filepath.Dir(dir): 0o755, dir: 0o555, out: 0o777} {
		require.NoError(t, os.Chmod(path, mode))
	}
	defer func() { require.NoError(t, os.Chmod(dir, 0o700)) }()
	if os.Geteuid() == 0 { // whom no permission stops
		const nobody = 65534
		require.NoError(t, syscall.Seteuid(nobody))
		defer func() { require.NoError(t, syscall.Seteuid(0)) }()
	}
	if _, err := os.Stat(dir); err != nil {
		t.Skipf("only root can reach the temporary directory: %v", err)
	}

	proof, public := filepath.Join(out, "proof.json"), filepath.Join(out, "public.json")
	succeed(t, "fullprove", "input.json", "circuit.wasm", "circuit.zkey", proof, public)
	succeed(t, "verify", "verification_key.json", public, proof)

	code, _, stderr := run(t.Context(), "prove", "circuit.zkey", "witness.wtns", "new.json", public)
	assert.Equal(t, 2, code)
	assert.Equal(t, "provegraph: cannot write new.json: its directory is read-only: permission denied\n", stderr)
}

// Each command says which device it took after it has opened its input, and before
// it writes.
func TestTroubleInMidRunChangesNoOutput(t *testing.T) {
	const c = fixture.Chain
	key := read(t, c.Key())
	const changed = "a.zkey: it was cut short, rewritten"
	rewrite := func(data []byte) func(context.CancelFunc) {
		return func(context.CancelFunc) { assert.NoError(t, os.WriteFile("a.zkey", data, 0o600)) }
	}
	prove, batch := []string{"prove", "a.zkey", c.Witness(), "old.json", "new.json"}, []string{"batch", "a.zkey", c.Witness()}
	for name, step := range map[string]struct {
		args    []string
		trouble func(context.CancelFunc)
		code    int
		want    string
	}{
		"a key that is cut":            {prove, rewrite(key[:len(key)/2]), 2, changed},
		"a key that is rewritten":      {prove, rewrite(bytes.Repeat([]byte{7}, len(key))), 2, changed},
		"a key that is cut in a batch": {batch, rewrite(nil), 2, changed},
		"Ctrl-C as a key is written":   {[]string{"setup", c.R1CS(), "old.json", "new.json"}, func(cancel context.CancelFunc) { cancel() }, 130, "interrupted"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			require.NoError(t, os.WriteFile("old.json", []byte("before"), 0o600))
			require.NoError(t, os.WriteFile("a.zkey", key, 0o600))
			require.NoError(t, os.Chtimes("a.zkey", time.Time{}, time.Now().Add(-time.Hour)))
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var stderr bytes.Buffer
			once := sync.OnceFunc(func() { step.trouble(cancel) })
			trouble := onWrite(func([]byte) { once() })
			assert.Equal(t, step.code, cli.Run(ctx, append(step.args, "--device=cpu", "--force"), nil, io.MultiWriter(&stderr, trouble)))
			assert.Contains(t, stderr.String(), step.want)
			require.NoError(t, os.Remove("a.zkey"))
			assert.Equal(t, map[string]string{"old.json": "before"}, snapshot(t))
		})
	}
}
