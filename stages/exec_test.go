//go:build linux

package stages_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/stages"
)

// proveWithProgram proves the multiplier circuit, and checks that no temporary
// file is left.
func proveWithProgram(ctx context.Context, t *testing.T, source stages.Source, timeout string, command ...string) error {
	t.Helper()
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	prover, err := pipelines.Open(pipelines.Config{Device: "cpu", Stages: map[string]pipelines.Stage{
		"synthesize": {Use: "synthesize/exec", Options: map[string]any{"command": command, "timeout": timeout}},
	}})
	if err != nil {
		return err
	}
	defer func() { require.NoError(t, prover.Close()) }()
	key, err := prover.LoadKey(ctx, fixture.Multiplier.Key())
	require.NoError(t, err)
	_, err = prover.Prove(ctx, key, source)

	left, _ := os.ReadDir(temporary)
	assert.Empty(t, left)
	for _, pool := range prover.Stats().Pools {
		assert.Zero(t, pool.Used, pool.Resource.Name)
	}
	return err
}

func TestSynthesizeExec(t *testing.T) {
	// The simplest calculator takes a witness for its input.
	witness := stages.InputFile(fixture.Multiplier.Witness())
	script := func(text string, args ...string) []string {
		return append([]string{"sh", "-c", text, "sh", "<input>", "<output>"}, args...)
	}

	t.Run("proves what the program makes of a file or of bytes", func(t *testing.T) {
		data, err := os.ReadFile(string(witness))
		require.NoError(t, err)
		require.NoError(t, proveWithProgram(t.Context(), t, witness, "1m", "cp", "<input>", "<output>"))
		require.NoError(t, proveWithProgram(t.Context(), t, stages.InputJSON(data), "1m", "dd", "status=none", "if=<input>", "of=<output>"))
	})
	t.Run("keeps both files out of the directory, also for a child that inherits nothing", func(t *testing.T) {
		check := `(exec 3<&- 4<&-; cp "$1" "$2") && test -z "$(find "$TMPDIR" -type f)"`
		require.NoError(t, proveWithProgram(t.Context(), t, witness, "1m", script(check)...))
	})
	t.Run("serves wrappers that resolve or replace the paths", func(t *testing.T) {
		for _, wrapper := range []string{
			`cp "$(readlink -f "$1")" "$(readlink -f "$2")" 2>/dev/null`, `cp "$1" "$(readlink -f "$2")"`, `cp "$1" "$2.new" && mv "$2.new" "$2"`,
		} {
			assert.NoError(t, proveWithProgram(t.Context(), t, witness, "1m", script(wrapper)...), wrapper)
		}
	})
	t.Run("runs snarkjs", func(t *testing.T) {
		c, snarkjs := fixture.Multiplier, fixture.Program(t, filepath.Join(fixture.Root(), ".tools", "node_modules", ".bin", "snarkjs"), "snarkjs")
		wrapper := script(`test -L "$1" && "$3" wtns calculate "$4" "$1" "$2"`, snarkjs, c.Path("circuit.wasm"))
		require.NoError(t, proveWithProgram(t.Context(), t, stages.InputFile(c.Path("input.json")), "1m", wrapper...))
	})
	t.Run("takes a finished witness without running the program", func(t *testing.T) {
		require.NoError(t, proveWithProgram(t.Context(), t, stages.WitnessFile(witness), "1m", "false", "<output>"))
	})
	t.Run("passes arguments as they are, and private files", func(t *testing.T) {
		check := `test "$3" = 'a $b; "c"' && test "$(stat -L -c %a "$1" "${2%/*}" | xargs)" = "600 700" && cp "$1" "$2"`
		require.NoError(t, proveWithProgram(t.Context(), t, witness, "1m", script(check, `a $b; "c"`)...))
	})
	t.Run("sends what the program prints to standard error alone", func(t *testing.T) {
		log, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
		require.NoError(t, err)
		defer func(stderr *os.File) { os.Stderr = stderr; _ = log.Close() }(os.Stderr)
		os.Stderr = log
		err = proveWithProgram(t.Context(), t, stages.InputJSON("s3cret"), "1m", script(`cat "$1"; cat "$1" >&2; exit 7`)...)
		require.ErrorAs(t, err, new(*groth16.InputError))
		assert.ErrorContains(t, err, "sh made no witness: exit status 7")
		assert.NotContains(t, err.Error(), "s3cret")
		printed, err := os.ReadFile(log.Name())
		require.NoError(t, err)
		assert.Equal(t, "s3crets3cret", string(printed))
	})
	t.Run("reports the assertion that circom's calculator names, and nothing else of its output", func(t *testing.T) {
		const report = `echo s3cret; printf 'Failed assert in template/function Num2' >&2; echo 'Bits line 38. Followed trace of components: main.s3cret' >&2; exit 134`
		err := proveWithProgram(t.Context(), t, witness, "1m", script(report)...)
		assert.ErrorContains(t, err, "an assertion failed in template Num2Bits at line 38")
		assert.NotContains(t, err.Error(), "s3cret")
	})
	t.Run("kills the program at its time limit", func(t *testing.T) {
		err := proveWithProgram(t.Context(), t, witness, "1ms", script("sleep 1000")...)
		require.ErrorContains(t, err, "killed at its time limit of 1ms")
	})
	t.Run("kills the program's children when it stops it", func(t *testing.T) {
		// The child holds a pipe open for as long as it lives.
		pipe := filepath.Join(t.TempDir(), "pipe")
		require.NoError(t, syscall.Mkfifo(pipe, 0o600))
		ctx, cancel := context.WithCancel(t.Context())
		ended := make(chan error, 1)
		go func() {
			f, err := os.Open(pipe)
			cancel()
			if err == nil {
				_ = f.SetDeadline(time.Now().Add(time.Minute))
				_, err = io.ReadAll(f)
				_ = f.Close()
			}
			ended <- err
		}()
		err := proveWithProgram(ctx, t, witness, "1h", script(`sleep 100 >"$3" & wait`, pipe)...)
		require.ErrorIs(t, err, context.Canceled)
		require.NoError(t, <-ended)
	})

	for name, c := range map[string]struct {
		source  stages.Source
		command []string
		want    string
	}{
		"a missing program":         {witness, []string{"./no-such-program", "<output>"}, "./no-such-program: cannot run it: no such file"},
		"a missing input":           {stages.InputFile("none.json"), script(""), "none.json: no such file"},
		"a program without output":  {witness, script(""), "the output of sh: no such file"},
		"another circuit's witness": {stages.InputFile(fixture.Nested.Witness()), script(`cp "$1" "$2"`), "the output of sh: the witness has"},
		"no command":                {witness, nil, "it must be a list"},
		"a command in one string":   {witness, []string{"cp <input> <output>"}, "it must be a list"},
	} {
		t.Run("reports "+name, func(t *testing.T) {
			require.ErrorContains(t, proveWithProgram(t.Context(), t, c.source, "1m", c.command...), c.want)
		})
	}
}
