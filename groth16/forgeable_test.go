package groth16_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
)

// Each case forges a proof from the key alone, which the test's switch shows to hold.
func TestForgeableKeysAreRefused(t *testing.T) {
	const variable = "PROVEGRAPH_TEST_ALLOW_FORGEABLE_KEY"
	for _, c := range curves {
		g1 := func(k uint64) curve.Point { return c.Generator(curve.G1).Mul(curve.Scalar{k}) }
		g2 := func(k uint64) curve.Point { return c.Generator(curve.G2).Mul(curve.Scalar{k}) }
		alpha, input, zero := g1(3), g1(5), g1(0)
		for name, k := range map[string]struct {
			alpha, beta, gamma, delta curve.Point
			forged                    groth16.Proof
			allowable                 bool
		}{
			"gamma is delta":    {alpha, g2(7), g2(9), g2(9), groth16.Proof{A: alpha, B: g2(7), C: input.Neg()}, true},
			"gamma is -delta":   {alpha, g2(7), g2(9), g2(9).Neg(), groth16.Proof{A: alpha, B: g2(7), C: input}, true},
			"beta is gamma":     {alpha, g2(7), g2(7), g2(9), groth16.Proof{A: alpha.Add(input), B: g2(7), C: zero}, true},
			"beta is -delta":    {alpha, g2(7), g2(9), g2(7).Neg(), groth16.Proof{A: input, B: g2(9), C: alpha}, true},
			"alpha is infinite": {zero, g2(7), g2(8), g2(9), groth16.Proof{A: input, B: g2(8), C: zero}, false},
			"beta is infinite":  {alpha, g2(0), g2(8), g2(9), groth16.Proof{A: input, B: g2(8), C: zero}, false},
			"gamma is infinite": {alpha, g2(7), g2(0), g2(9), groth16.Proof{A: alpha, B: g2(7), C: zero}, false},
			"delta is infinite": {alpha, g2(7), g2(8), g2(0), groth16.Proof{A: g1(3*7 + 5*8), B: g2(1), C: zero}, false},
			"both are infinite": {alpha, g2(7), g2(0), g2(0), groth16.Proof{A: alpha, B: g2(7), C: zero}, false},
		} {
			t.Run(fmt.Sprint(c, " ", name), func(t *testing.T) {
				vk := &groth16.VerifyingKey{
					Curve: c, Alpha1: k.alpha, Beta2: k.beta, Gamma2: k.gamma, Delta2: k.delta,
					IC: curve.Points{Curve: c, Group: curve.G1, Data: input.Bytes()},
				}
				for _, setting := range []string{"", "0", "1"} {
					t.Setenv(variable, setting)
					for _, err := range append(groth16.VerifyAll(vk, []groth16.Claim{{Proof: k.forged}, {Proof: k.forged}}), groth16.Verify(vk, nil, k.forged)) {
						if k.allowable && setting == "1" {
							assert.NoError(t, err)
							continue
						}
						assert.ErrorIs(t, err, groth16.ErrForgeableKey)
						assert.NotErrorIs(t, err, groth16.ErrInvalidProof)
						if k.allowable {
							assert.ErrorContains(t, err, variable+"=1")
						}
					}
					assert.Contains(t, vk.Warning(), "anyone can forge")
				}
			})
		}
	}
}
