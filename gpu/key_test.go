package gpu_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/layout"
	"github.com/provegraph/provegraph/internal/workload"
)

func TestAMalformedKeyIsAnError(t *testing.T) {
	good, _, err := workload.Trial(curve.BN254, 3)
	require.NoError(t, err)
	backend, err := device.Open(device.Options{Device: "cpu"})
	require.NoError(t, err)
	defer func() { require.NoError(t, backend.Close()) }()
	check := func(t *testing.T, key *groth16.ProvingKey, want string) {
		_, errLoad := gpu.Load(t.Context(), backend, key, gpu.LoadOptions{})
		_, errFootprint := layout.FootprintOf(key)
		for _, err := range []error{errLoad, errFootprint} {
			require.ErrorAs(t, err, new(*groth16.InputError))
			assert.ErrorContains(t, err, want)
		}
	}
	check(t, nil, "the key is nil")
	for want, damage := range map[string]func(k *groth16.ProvingKey){
		"has no curve":             func(k *groth16.ProvingKey) { *k = groth16.ProvingKey{} },
		"cannot have 2^-1 points":  func(k *groth16.ProvingKey) { k.Domain.LogSize = -1 },
		"does not have order":      func(k *groth16.ProvingKey) { k.Domain.LogSize++ },
		"cannot have 0 variables":  func(k *groth16.ProvingKey) { k.Variables = 0 },
		"query H: it has no point": func(k *groth16.ProvingKey) { k.H = nil },
		"query A: it has no point": func(k *groth16.ProvingKey) { k.A.Points = (*curve.Points)(nil) },
		"query B2: its points are": func(k *groth16.ProvingKey) { k.B2.Points = curve.Points{Data: []byte{1}} },
		"query L: its mask has 0":  func(k *groth16.ProvingKey) { k.L.First, k.L.Mask = 0, []uint64{} },
		"from variable -1":         func(k *groth16.ProvingKey) { k.B1.First = -1 },
		"only one of its two":      func(k *groth16.ProvingKey) { k.MatrixB = nil },
		"matrix A: its offsets":    func(k *groth16.ProvingKey) { k.MatrixA = &curve.Matrix{Offsets: []uint32{0, 5}} },
		"unknown quotient form":    func(k *groth16.ProvingKey) { k.Form = 9 },
		"alpha: the point is":      func(k *groth16.ProvingKey) { k.Alpha1 = curve.Point{} },
		"belongs to another":       func(k *groth16.ProvingKey) { k.VerifyingKey = &groth16.VerifyingKey{} },
	} {
		t.Run(want, func(t *testing.T) {
			key := *good
			damage(&key)
			check(t, &key, want)
		})
	}
}
