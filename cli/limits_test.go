//go:build linux

package cli_test

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"math/big"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/fixture"
)

// measure runs the command as a process, and reports its processor time and its
// peak of resident memory. The peak starts from this process's, so files are
// written in pieces.
func measure(b *testing.B, name string, wantCode int, line string) {
	b.Run(name, func(b *testing.B) {
		var seconds, peak float64
		for b.Loop() {
			cmd := exec.CommandContext(b.Context(), "sh", "-c", line)
			cmd.Env = append(os.Environ(), "PROVEGRAPH_DEVICE=cpu", "XDG_CACHE_HOME="+b.TempDir(), "N="+fixture.Nested.Path(""))
			out, _ := cmd.CombinedOutput()
			require.Equal(b, wantCode, cmd.ProcessState.ExitCode(), "%s", out)
			require.NotContains(b, string(out), "goroutine ") // a crash is exit 2 as well
			seconds += (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
			peak = max(peak, float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)*1024/1e6)
		}
		b.ReportMetric(seconds/float64(b.N), "cpu-s/op")
		b.ReportMetric(peak, "peak-MB")
	})
}

func generate(b *testing.B, path string, write func(w io.Writer)) {
	f, err := os.Create(path)
	require.NoError(b, err)
	w := bufio.NewWriter(f)
	write(w)
	require.NoError(b, w.Flush())
	require.NoError(b, f.Close())
}

func repeat(start, piece string, count int, end string) func(io.Writer) {
	return func(w io.Writer) {
		_, _ = io.WriteString(w, start) // Flush reports it
		for range count {
			_, _ = io.WriteString(w, piece)
		}
		_, _ = io.WriteString(w, end)
	}
}

// BenchmarkRefusal gives a file past each limit.
func BenchmarkRefusal(b *testing.B) {
	b.Chdir(b.TempDir())
	const (
		kib, mib = 1 << 10, 1 << 20
		verify   = "provegraph verify $N/verification_key.json $N/public.json "
		config   = "provegraph config --config "
		most     = "\xff\xff\xff\xff"
	)
	measure(b, "start", 0, "provegraph version")
	for _, c := range []struct {
		name, command string
		write         func(io.Writer)
	}{
		{"size.json", verify, repeat("[", " ", 65*mib, "")},
		{"pipe.json", "cat pipe.json | " + verify + "/dev/stdin #", repeat("[", " ", 65*mib, "")},
		{"depth.json", verify, repeat("[", " ", 63*mib, strings.Repeat("[", 64))},
		{"string.json", verify, repeat(`["`, "1", 63*mib, `"]`)},
		{"fields.json", verify, repeat("{", `"a":0,`, 10*mib, "")},
		{"size.yaml", config, repeat("", "# ", 50*mib, "")},
		{"depth.yaml", config, repeat("a: ", "[", 63*kib, "")},
		{"depth.toml", config, repeat("", "a.", 31*kib, "a = 1")},
		{"aliases.yaml", config, repeat("a: &a ["+strings.Repeat("0,", 10*kib)+"]\nb: [", "*a,", 10*kib, "]")},
		{"span.jsonl", "provegraph timeline ", repeat(`{"resourceSpans":[{"scopeSpans":[{"spans":[{"name":"`, "x", 63*mib, "")},
		{"sections.zkey", "provegraph inspect ", repeat("zkey\x01\x00\x00\x00"+most, "", 0, "")},
		{"imports.wasm", "provegraph inspect ", repeat("\x00asm\x01\x00\x00\x00\x02\x05"+most+"\x0f", "", 0, "")},
	} {
		generate(b, c.name, c.write)
		measure(b, c.name, 2, c.command+c.name)
	}
}

// BenchmarkGrowth runs jobs of a usual size, and of ten times that.
func BenchmarkGrowth(b *testing.B) {
	for _, scale := range []int{1, 10} {
		b.Run(fmt.Sprint(scale, "x"), func(b *testing.B) {
			b.Chdir(b.TempDir())
			writeSquares(b, 100_000*scale)
			measure(b, "r1cs", 0, "provegraph inspect a.r1cs")
			measure(b, "setup", 0, "provegraph setup a.r1cs a.zkey vk.json")
			measure(b, "zkey", 0, "provegraph inspect a.zkey")
			measure(b, "prove", 0, "provegraph prove a.zkey a.wtns proof.json public.json")

			generate(b, "a.json", repeat(`{"a": [`, `"1234567890123456789012345678901234567890123456789012345678",`, 100_000*scale, "0]}"))
			measure(b, "json", 0, "provegraph inspect a.json")

			require.NoError(b, os.Mkdir("in", 0o700))
			for i := range 200 * scale {
				require.NoError(b, os.Symlink(fixture.Nested.Witness(), fmt.Sprintf("in/%d.wtns", i)))
			}
			measure(b, "batch", 0, "provegraph batch $N/circuit.zkey in --out out --trace trace.jsonl")
			measure(b, "timeline", 0, "provegraph timeline trace.jsonl")
		})
	}
}

// writeSquares writes a.r1cs and a.wtns, in which each variable after the first
// public one is the square of the one before.
func writeSquares(b *testing.B, rows int) {
	le, r := binary.LittleEndian, curve.BN254.Modulus()
	u32 := func(values ...int) (data []byte) {
		for _, v := range values {
			data = le.AppendUint32(data, uint32(v))
		}
		return data
	}
	element := func(v *big.Int) []byte {
		data := v.FillBytes(make([]byte, 32))
		slices.Reverse(data)
		return data
	}
	section := func(id, size int) []byte { return le.AppendUint64(u32(id), uint64(size)) }
	variables, one := rows+2, element(big.NewInt(1))

	generate(b, "a.r1cs", func(w io.Writer) {
		header := slices.Concat(u32(32), element(r), u32(variables, 0, 1, 0, variables, 0, rows))
		_, _ = w.Write(slices.Concat([]byte("r1cs"), u32(1, 2), section(1, len(header)), header, section(2, rows*3*40)))
		for v := 1; v <= rows; v++ {
			_, _ = w.Write(slices.Concat(u32(1, v), one, u32(1, v), one, u32(1, v+1), one))
		}
	})
	generate(b, "a.wtns", func(w io.Writer) {
		header := slices.Concat(u32(32), element(r), u32(variables))
		_, _ = w.Write(slices.Concat([]byte("wtns"), u32(2, 2), section(1, len(header)), header, section(2, variables*32), one))
		for v, x := 1, big.NewInt(3); v < variables; v++ {
			_, _ = w.Write(element(x))
			x.Mul(x, x).Mod(x, r)
		}
	})
}
