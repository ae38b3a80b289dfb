package files_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"testing"

	gnark "github.com/consensys/gnark/backend/groth16"
	bls12381 "github.com/consensys/gnark/backend/groth16/bls12-381"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/internal/gnark/files"
	"github.com/provegraph/provegraph/internal/gnarktest"
)

func TestEveryPointIsChecked(t *testing.T) {
	setup, dir := gnarktest.New(t, curve.BLS12381, new(gnarktest.Committed)), t.TempDir()
	full := setup.Witness(t, gnarktest.Root(3))
	made, err := gnark.Prove(setup.System, setup.PK, full)
	require.NoError(t, err)
	public, err := full.Public()
	require.NoError(t, err)
	proof, vk := made.(*bls12381.Proof), setup.VK.(*bls12381.VerifyingKey)
	save := func(name string, write func(io.Writer) (int64, error)) string {
		var file bytes.Buffer
		_, err := write(&file)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), file.Bytes(), 0o600))
		return filepath.Join(dir, name)
	}
	verify := func() error {
		return files.Verify(save("vk", vk.WriteRawTo), save("public", public.WriteTo), save("proof", proof.WriteRawTo), "", func(string) {})
	}
	require.NoError(t, verify())

	for cause, points := range map[string][]any{
		"proof: invalid proof: it has a point outside its group": {&proof.Ar, &proof.Bs, &proof.Krs, &proof.Commitments[0], &proof.CommitmentPok},
		"vk: it is damaged": {&vk.G1.Alpha, &vk.G2.Beta, &vk.G2.Gamma, &vk.G2.Delta, &vk.G1.K[1], &vk.CommitmentKeys[0].GSigmaNeg},
	} {
		for i, point := range points {
			good, err := binary.Append(nil, binary.NativeEndian, point)
			require.NoError(t, err)
			set := func(data []byte) { require.NoError(t, binary.Read(bytes.NewReader(data), binary.NativeEndian, point)) }
			set(fixture.OutsideGroup(len(good)))
			assert.ErrorContains(t, verify(), cause, i)
			set(good)
		}
	}
}
