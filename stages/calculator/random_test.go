package calculator_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/fixture"
)

// generator writes random circuits. Every function and template has the variables
// v[4] and w[4], so that any statement suits any of them.
type generator struct {
	*rand.Rand
	functions, loops int
	inFunction       bool
	// plain keeps loops and indices independent of the inputs, so that nothing is interpreted.
	plain bool
}

func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *generator) variable() string {
	index := fmt.Sprint(g.IntN(4))
	if !g.plain && g.IntN(12) == 0 {
		index = fmt.Sprintf("(%s & 3)", g.expression(1))
	}
	return g.pick("v", "w") + "[" + index + "]"
}

func (g *generator) expression(depth int) string {
	switch n := g.IntN(10); {
	case depth == 0 && n < 2:
		return g.pick("1", "2", "3", "7", "16", "255", "(-1)", "(2**62)", "(2**200 + 5)")
	case depth == 0:
		return g.variable()
	case n == 0:
		return "(" + g.pick(unaryOperators...) + g.expression(depth-1) + ")"
	}
	op, x, y := g.pick(binaryOperators...), g.expression(g.IntN(depth)), g.expression(g.IntN(depth))
	if g.IntN(2) == 0 { // most operators make values that are all alike
		op = g.pick("+", "-", "*", "^")
	}
	switch op {
	case "<<", ">>", "**": // circom itself refuses some constants here
		y = fmt.Sprintf("((v[0] + %s) & 255)", y)
	case "/", `\`, "%":
		y = fmt.Sprintf("(v[0] + %s)", y)
	}
	return "(" + x + " " + op + " " + y + ")"
}

// condition depends on v[0], which no statement makes known.
func (g *generator) condition() string {
	return fmt.Sprintf("((v[0] + %s) & %s) %s", g.expression(1), g.pick("1", "3"), g.pick("== 0", "!= 0", "> 1"))
}

func (g *generator) block(depth int) string {
	var statements []string
	for range 1 + g.IntN(3) {
		statements = append(statements, g.statement(depth))
	}
	return "{\n" + strings.Join(statements, "\n") + "\n}"
}

func (g *generator) statement(depth int) string {
	g.loops++
	i := fmt.Sprint("i", g.loops)
	switch n := g.IntN(24); {
	case n < 3 && depth > 0:
		return fmt.Sprintf("if (%s) %s else %s", g.condition(), g.block(depth-1), g.block(depth-1))
	case n < 6 && depth > 0:
		return fmt.Sprintf("if (%s) %s", g.condition(), g.block(depth-1))
	case n < 8 && depth > 0:
		return fmt.Sprintf("for (var %s = 0; %[1]s < 3; %[1]s++) { w[%[1]s] += %s; %s }", i, g.expression(1), g.block(depth-1))
	case n < 10 && depth > 0 && !g.plain:
		return fmt.Sprintf("var %s = (v[0] + %s) & %s; while (%[1]s != 0) { %[1]s--; %[4]s }", i, g.expression(1), g.pick("1", "3"), g.block(depth-1))
	case n == 10 || n == 11:
		if g.inFunction {
			return fmt.Sprintf("if (%s) { return %s; }", g.condition(), g.pick("v", "w"))
		}
	case n == 12:
		return fmt.Sprintf(`log("at %d", %s);`, g.loops, g.variable())
	case n == 13 && g.IntN(3) == 0:
		return fmt.Sprintf("assert((v[0] + %s) %% 31 != 5);", g.expression(1))
	case n >= 14 && n < 17 && g.functions > 0:
		return fmt.Sprintf("w = f%d(v, %s);", g.IntN(g.functions), g.expression(1))
	case n == 17:
		return fmt.Sprintf("w[%d] = %s ? %s : %s;", g.IntN(4), g.condition(), g.expression(2), g.expression(2))
	case n == 18:
		return fmt.Sprintf("v[0] += %s;", g.expression(2))
	}
	target := g.variable()
	if strings.HasPrefix(target, "v") {
		return fmt.Sprintf("%s += %s;", target, g.expression(3))
	}
	return fmt.Sprintf("%s = %s;", target, g.expression(3))
}

func (g *generator) circuit() string {
	const functions, templates = 6, 8
	text := "pragma circom 2.1.0;\n"
	for g.inFunction = true; g.functions < functions; g.functions++ {
		g.plain = g.IntN(2) == 0
		text += fmt.Sprintf("function f%d(v, x) { var w[4] = [x, 1, x, 0]; %s %s return w; }\n", g.functions, g.block(3), g.block(2))
	}
	g.inFunction = false
	for n := range templates {
		g.plain = g.IntN(3) != 0
		text += fmt.Sprintf("template T%d() { signal input in[4]; signal output out[4]; signal maybe; var v[4] = in; var w[4] = [0, 1, in[1], 3];\n%s\n", n, g.block(2))
		for child := range min(n, 2) {
			text += fmt.Sprintf("component c%d = T%d(); for (var i = 0; i < 4; i++) { c%[1]d.in[i] <-- v[i] + w[i]; } v[0] += c%[1]d.out[0]; w = c%[1]d.out;\n%[3]s\n",
				child, max(n-1-child*g.IntN(4), 0)/(1+child), g.block(2))
		}
		text += fmt.Sprintf("if (%s) { maybe <-- w[1]; }\nfor (var i = 0; i < 4; i++) { out[i] <-- v[i] + 3 * w[i]; } }\n", g.condition())
	}
	return text + fmt.Sprintf("component main = T%d();\n", templates-1)
}

func TestRandomCircuitsInOrderAndAsTinyTasks(t *testing.T) {
	seeds := uint64(4)
	if fixture.IsSlow() {
		seeds = 150
	}
	var all tally
	for seed := uint64(2); seed < 152; seed++ {
		if seed >= 2+seeds && seed != 37 { // in which tracing gives up on a call between two of its arguments
			continue
		}
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			g, c := &generator{Rand: rand.New(rand.NewPCG(seed, 14))}, curve.All()[seed%2]
			wasm := fixture.Circom(t, g.circuit(), "--O0", "--prime", primes[c])
			inputs := make([]input, 40)
			for i := range inputs {
				value := func() string { return g.pick(g.pick(edges(c)...), fmt.Sprint(g.IntN(8)), fmt.Sprint(g.Uint64())) }
				inputs[i] = input{"in": []string{value(), value(), value(), value()}}
			}
			n := compare(t, wasm, inputs)
			t.Logf("%+v", n)
			assert.Zero(t, n.onWazero, "every index is in range, so the trace must serve every valid input")
			all.traced, all.rejected = all.traced+n.traced, all.rejected+n.rejected
		})
	}
	if all != (tally{}) {
		assert.Greater(t, all.traced, int(seeds)*10, "too few inputs are valid")
		assert.Positive(t, all.rejected)
	}
}
