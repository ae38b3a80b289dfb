package calculator_test

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/stages/calculator"
)

const controlCircuit = `pragma circom 2.1.0;
	function gcd(a, b) { while (1) { if (b == 0) { return a; } var r = a % b; a = b; b = r; } return 0; }
	function factorial(n) { if (n < 2) { return 1; } return n * factorial(n - 1); }
	function length(limbs) { log("length"); var k = 4; while (limbs[k - 1] == 0) { log(k); k--; assert(k > 0); } return k; }
	function pick(list, i) { return list[i]; }
	function short(x) { var r[2] = [x, x + 1]; return r; }

	template Square() { signal input in; signal output out <== in * in; }
	template Pick() {
		signal input list[4], i;
		signal output out;
		signal squared <== Square()(i);
		out <-- list[i] + squared;
	}
	template Control() {
		signal input limbs[4], n, inFunction, inTemplate;
		signal output out[6];
		var wide[40] = short(n);
		out[0] <-- gcd(limbs[0], limbs[1]);
		out[1] <-- factorial(n);
		out[2] <-- length(limbs);
		out[3] <-- pick(limbs, inFunction) + wide[1];
		out[4] <== Pick()(limbs, inTemplate);
		out[5] <== Square()(out[4]);
	}
	component main = Control();`

func TestControlFlowThatDependsOnInputs(t *testing.T) {
	wasm := fixture.Circom(t, controlCircuit, "--O0")
	with := func(limbs [4]int, n, inFunction, inTemplate int) input {
		return input{"limbs": limbs, "n": n, "inFunction": inFunction, "inTemplate": inTemplate}
	}
	full := [4]int{1071, 462, 5, 9}
	t.Run("loops, recursion and indices stay in the trace", func(t *testing.T) {
		assert.Equal(t, tally{traced: 3, rejected: 1}, compare(t, wasm, []input{
			with(full, 20, 0, 3), with([4]int{7, 0, 0, 0}, 0, 3, 0), with([4]int{}, 1, 1, 1), with([4]int{4, 6, 1, 0}, 100, 2, 1),
		}))
	})
	t.Run("an index out of range reads what the real calculator reads", func(t *testing.T) {
		var inputs []input
		for i := -12; i < 24; i++ {
			inputs = append(inputs, with(full, 3, i, 0), with(full, 3, 0, i))
		}
		n := compare(t, wasm, append(inputs, with(full, 3, 1<<29, 0), with(full, 3, 0, 1<<26)))
		assert.Positive(t, n.onWazero)
		assert.Greater(t, n.traced, 8)
	})
	t.Run("the span says why an input went to wazero", func(t *testing.T) {
		_, attributes, err := calculate(t, parse(t, open(t, wasm, calculator.Options{}), string(marshal(t, with(full, 3, -9, 0)))))
		require.NoError(t, err)
		assert.Equal(t, map[string]string{
			string(schema.Engine): schema.EngineWazero, string(schema.Untraced): "for this input, an index is out of range",
		}, attributes)
	})
}

func TestWhatCannotBeTracedRunsOnWazero(t *testing.T) {
	check := func(t *testing.T, c *calculator.Calculator, text, reason string) {
		require.ErrorContains(t, c.Untraced(), reason)
		_, attributes, err := calculate(t, parse(t, c, text))
		require.NoError(t, err)
		assert.Equal(t, map[string]string{string(schema.Engine): schema.EngineWazero, string(schema.Untraced): reason}, attributes)
	}
	t.Run("another field library", func(t *testing.T) {
		for _, version := range []string{"2.0.3", newest} {
			c := open(t, write(t, "c.wasm", withOtherLibrary(t, checksWasm(version))), calculator.Options{})
			check(t, c, checksInput("7", "3"), "its field arithmetic is not that of circom 2.0 to 2.2")
			assert.Equal(t, read(t, samples.Path("checks.wtns")), wtns(t, c, checksInput("7", "3")))
		}
	})
	t.Run("a trace beyond its limits", func(t *testing.T) {
		// The real calculator skips the loop for an input of 0, and the trace has to follow it.
		wasm := fixture.Circom(t, fmt.Sprintf(`pragma circom 2.1.0;
			template T() { signal input in; signal output out; var x = in; if (in != 0) { for (var i = 0; i < %d; i++) { x = x * x + i; } } out <-- x; }
			component main = T();`, 1<<40))
		check(t, open(t, wasm, calculator.Options{Memory: 2 << 20}), `{"in": 0}`, "tracing it reached the memory limit of 2.0 MiB")
		require.NoError(t, open(t, wasm, calculator.Options{}).Untraced())
		hurried := calculator.Options{Timeout: 20 * time.Millisecond, CacheDir: t.TempDir()}
		assert.ErrorContains(t, open(t, wasm, hurried).Untraced(), "time limit of 20ms")
		assert.NoError(t, open(t, wasm, calculator.Options{CacheDir: hurried.CacheDir}).Untraced(), "a timeout is not kept")
	})
}

// withOtherLibrary changes a constant that only the field library's square root uses.
func withOtherLibrary(t *testing.T, path string) []byte {
	code, nonResidue := read(t, path), []byte("\xe6\xff\xff\x9f\xf9\x0e\x0d\x1b")
	require.Equal(t, 1, bytes.Count(code, nonResidue))
	return bytes.Replace(code, nonResidue, []byte("anything"), 1)
}
