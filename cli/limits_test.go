//go:build linux

package cli_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/internal/fixture"
)

// shell runs a command line, and returns its processor time and its peak of resident memory in MB.
// The peak starts from this process's, so files are written in pieces.
func shell(b *testing.B, wantCode int, line string) (time.Duration, float64) {
	cmd := exec.CommandContext(b.Context(), "sh", "-c", line)
	out, _ := cmd.CombinedOutput()
	require.Equal(b, wantCode, cmd.ProcessState.ExitCode(), "%s", out)
	require.NotContains(b, string(out), "goroutine ") // a crash is exit 2 as well
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) * 1024 / 1e6
}

func setCommandsEnvironment(b *testing.B) {
	b.Setenv("PROVEGRAPH_DEVICE", "cpu")
	b.Setenv("XDG_CACHE_HOME", b.TempDir())
	b.Setenv("N", fixture.Nested.Path(""))
}

func measure(b *testing.B, name string, wantCode int, line string) {
	b.Run(name, func(b *testing.B) {
		var seconds, peak float64
		for b.Loop() {
			used, memory := shell(b, wantCode, line)
			seconds, peak = seconds+used.Seconds(), max(peak, memory)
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
	setCommandsEnvironment(b)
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
