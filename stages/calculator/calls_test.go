package calculator_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/stages/calculator"
)

// powersCircuit raises a number of two limbs to a power so many times, with products made of sums.
func powersCircuit(times int) string {
	return fmt.Sprintf(`pragma circom 2.1.0;
		function isBelow(a, b) {
			for (var i = 1; i >= 0; i--) { if (a[i] != b[i]) { return a[i] < b[i]; } }
			return 0;
		}
		function sum(a, b, m) {
			var s[2] = [(a[0] + b[0]) %% 2**64, a[1] + b[1] + (a[0] + b[0]) \ 2**64];
			if (isBelow(s, m)) { return s; }
			var borrow = s[0] < m[0];
			return [s[0] + borrow * 2**64 - m[0], s[1] - m[1] - borrow];
		}
		function product(a, b, m) {
			var p[2];
			for (var i = 127; i >= 0; i--) { p = sum(p, p, m); if ((b[i \ 64] >> i %% 64) & 1) { p = sum(p, a, m); } }
			return p;
		}
		function power(a, e, m) {
			var p[2] = [1, 0];
			for (var i = 7; i >= 0; i--) { p = product(p, p, m); if ((e >> i) & 1) { p = product(p, a, m); } }
			return p;
		}
		template Power() {
			signal input a[2], e, m[2];
			assert(isBelow(a, m));
			signal output out[2] <-- power(a, e, m);
		}
		template Powers(n) {
			signal input a[2], e, m[2];
			signal output out[n][2];
			out[0] <== a;
			for (var i = 1; i < n; i++) { out[i] <== Power()(out[i - 1], e, m); }
		}
		component main = Powers(%d);`, times+1)
}

func TestFunctionsAndTemplatesAreTracedOnce(t *testing.T) {
	for i, c := range curve.All() {
		t.Run(c.String(), func(t *testing.T) {
			const times = 4
			wasm := fixture.Circom(t, powersCircuit(times), []string{"--O2", "--O1"}[i], "--prime", primes[c])
			limbs := func(low, high uint64) []string { return []string{fmt.Sprint(low), fmt.Sprint(high)} }
			valid := input{"a": limbs(math.MaxUint64, 1<<62), "e": 0x8b, "m": limbs(1<<62-1, math.MaxUint64)}
			assert.Equal(t, tally{traced: 3, rejected: 1}, compare(t, wasm, []input{
				valid, changed(valid, "e", 0), changed(valid, "a", limbs(3, 0)), changed(valid, "m", limbs(5, 0)),
			}))
			// Its 16,384 sums would take many megabytes.
			traced := open(t, wasm, calculator.Options{Memory: 2 << 20})
			require.NoError(t, traced.Untraced())
			assert.Less(t, traced.Info().Program, int64(300<<10))
		})
	}
}

func TestWholeArrays(t *testing.T) {
	wasm := fixture.Circom(t, `pragma circom 2.2.0;
		function steps(x) { return [x, x + 1, x + 2]; }
		template Shift(n) { signal input in[n]; signal output out[n]; for (var i = 0; i < n; i++) { out[i] <== in[i] * in[n - 1]; } }
		template Wiring() {
			signal input two[2], three[3], same[3];
			signal output out[2];
			component c[4];
			c[0] = Shift(2); c[1] = Shift(3); c[2] = Shift(2); c[3] = Shift(3);
			c[0].in <== two;
			c[1].in <== three;
			c[2].in <== c[0].out;
			c[3].in <-- steps(two[0]);
			out <== c[2].out;
			same === three;
		}
		component main = Wiring();`, "--O0")
	valid := input{"two": []int{2, 3}, "three": []int{4, 5, 6}, "same": []int{4, 5, 6}}
	assert.Equal(t, tally{traced: 1, rejected: 2}, compare(t, wasm, []input{
		valid, changed(valid, "same", []int{0, 5, 6}), changed(valid, "same", []int{4, 5, 0}),
	}))
	assert.Less(t, open(t, wasm, calculator.Options{}).Info().Working, int64(4<<10), "an interpreted template would need far more")
}

func TestADivisionByZeroNamesItsPlace(t *testing.T) {
	c := open(t, fixture.Circom(t, `pragma circom 2.1.0;
		function ratio(a, b) { return a \ b; }
		function remainder(a, b, rounds) { for (var i = 0; i < rounds; i++) { a = a % b; } return a; }
		template Divide() {
			signal input a, b[4];
			signal x <-- ratio(a, b[0]);
			signal y <-- remainder(a, b[1], a);
			signal z <-- a \ b[2];
			z * b[2] === a;
			signal last <-- a % b[3];
		}
		template Outer() { signal input a, b[4]; Divide()(a, b); }
		component main = Outer();`), calculator.Options{})
	for b, place := range map[string]string{
		"0, 0, 0, 0": "function ratio, from Divide at line 6",
		"1, 0, 0, 0": "function remainder, from Divide at line 7",
		"1, 1, 0, 0": "template Divide at or before line 9",
		"1, 1, 1, 0": "template Divide after line 9",
	} {
		_, err := parse(t, c, `{"a": 6, "b": [`+b+`]}`).Witness(t.Context())
		assert.ErrorAs(t, err, new(*groth16.InputError))
		assert.EqualError(t, err, "input.json: the calculator failed: integer divide by zero in "+place+", from Outer at line 12")
	}
}

func TestTinyTasksThatRunAheadOfACheck(t *testing.T) {
	wasm := fixture.Circom(t, `pragma circom 2.1.0;
		function steps(from, by) { var n = 0; while (from != 0) { from -= by; n++; } return n; }
		template Count() {
			signal input from, by;
			assert(by != 0); // without which the loop has no end
			signal n <-- steps(from, by);
			signal output out <== n * n;
		}
		component main = Count();`)
	assert.Equal(t, tally{traced: 3, rejected: 1}, compare(t, wasm, []input{
		{"from": 5, "by": 0}, {"from": 6, "by": 2}, {"from": 1<<20 + 5000, "by": 1}, {"from": 0, "by": 1},
	}))
}

func TestArmsThatReadDifferentInputsAsTinyTasks(t *testing.T) {
	wasm := fixture.Circom(t, `pragma circom 2.1.0;
		template Either() {
			signal input condition, a, b;
			signal output out <-- condition ? (a * a + 1) * a + 2 : (b * b + 3) * b + 4;
		}
		component main = Either();`)
	assert.Equal(t, tally{traced: 2}, compare(t, wasm, []input{{"condition": 0, "a": 5, "b": 7}, {"condition": 9, "a": 5, "b": 7}}))
}
