package calculator_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/provegraph/provegraph/internal/fixture"
)

var (
	binaryOperators = strings.Fields(`+ - * / ** \ % == != < > <= >= && || << >> & | ^`)
	unaryOperators  = strings.Fields(`- ! ~`)
)

// operatorCircuit applies every operator to a and b. circom's calculator keeps a value
// short, long or in Montgomery form, depending on what made it, so each operand comes in each form.
// It also gives the operators each kind of constant that the tracer simplifies.
func operatorCircuit() string {
	var expressions []string
	apply := func(x, op, y string) {
		if op == `\` || op == "%" {
			y = fmt.Sprintf("(%s + (%[1]s == 0))", y)
		}
		expressions = append(expressions, x+" "+op+" "+y)
	}
	for _, op := range binaryOperators {
		for form := range 9 {
			if op != "**" && op != "/" || form%4 == 0 { // these are slow
				apply(fmt.Sprintf("x[%d]", form/3), op, fmt.Sprintf("y[%d]", form%3))
			}
		}
		for _, constant := range []string{"0", "1", "8", "255", "253", "(-3)", "(2**64)", "(2**128 - 1)"} {
			if op != "**" && op != "/" || len(constant) == 1 {
				apply(constant, op, "b")
				if constant != "0" || !strings.Contains(`/\%`, op) {
					expressions = append(expressions, "a "+op+" "+constant, "((a >> 3) & 1023) "+op+" "+constant, "(a < b) "+op+" "+constant)
				}
			}
		}
	}
	for _, op := range unaryOperators {
		expressions = append(expressions, op+"x[0]", op+"x[1]", op+"x[2]")
	}
	var body strings.Builder
	for i, e := range expressions {
		fmt.Fprintf(&body, "out[%d] <-- %s;\n", i, e)
	}
	return fmt.Sprintf(`pragma circom 2.1.0;
		template Operators() {
			signal input a, b, large, inverse;
			signal output out[%d];
			var x[3] = [a, a + large - large, a * large * inverse], y[3] = [b, b + large - large, b * large * inverse];
			%s
		}
		component main = Operators();`, len(expressions), &body)
}

func TestEveryOperatorOnEdgeValues(t *testing.T) {
	for c, prime := range primes {
		t.Run(prime, func(t *testing.T) {
			t.Parallel()
			values := edges(c)
			large := c.Modulus()
			large.Rsh(large, 100)
			var inputs []input
			for pair := range len(values) * len(values) {
				if pair%11 == 0 || fixture.IsSlow() {
					inputs = append(inputs, input{
						"a": values[pair/len(values)], "b": values[pair%len(values)],
						"large": large.String(), "inverse": c.Modulus().ModInverse(large, c.Modulus()).String(),
					})
				}
			}
			assert.Equal(t, tally{traced: len(inputs)}, compare(t, fixture.Circom(t, operatorCircuit(), "--prime", prime), inputs))
		})
	}
}
