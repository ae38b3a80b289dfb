package devkey

import (
	"bytes"
	"io"
	"testing"

	gnark "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/constraint"
	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/frontend/cs/r1cs"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/gnark/gnarkview"
	"github.com/provegraph/provegraph/internal/gnarktest"
)

func TestEachFormIsGnarksOwn(t *testing.T) {
	for _, c := range curve.All() {
		theirs := gnarktest.New(t, c, new(gnarktest.Committed))
		system, err := gnarkview.SystemOf(theirs.System)
		require.NoError(t, err)
		keys, err := Make(system)
		require.NoError(t, err)
		read := func(pk gnark.ProvingKey, r io.Reader) error { _, err := pk.ReadFrom(r); return err }
		for form, way := range map[gnarkview.Form]struct {
			read  func(gnark.ProvingKey, io.Reader) error
			write func(gnark.ProvingKey, io.Writer) (int64, error)
		}{
			gnarkview.Compressed: {read, gnark.ProvingKey.WriteTo},
			gnarkview.Raw:        {read, gnark.ProvingKey.WriteRawTo},
			gnarkview.Dump:       {gnark.ProvingKey.ReadDump, func(pk gnark.ProvingKey, w io.Writer) (int64, error) { return 0, pk.WriteDump(w) }},
		} {
			var ours, again, other bytes.Buffer
			require.NoError(t, keys.Proving.Write(&ours, form))
			pk := gnark.NewProvingKey(gnarkview.ID(c))
			require.NoError(t, way.read(pk, bytes.NewReader(ours.Bytes())))
			_, err = way.write(pk, &again)
			require.NoError(t, err)
			require.Equal(t, again.Bytes(), ours.Bytes(), form)

			const domain = 8 + 5*32 + 1
			_, err = way.write(theirs.PK, &other)
			require.NoError(t, err)
			require.Equal(t, other.Len(), ours.Len())
			require.Equal(t, other.Bytes()[:domain], ours.Bytes()[:domain])
		}
	}
}

func TestADamagedSystemIsRefused(t *testing.T) {
	for name, spoil := range map[string]func(s gnarkview.System){
		"a wire":        func(s gnarkview.System) { s.CallData[len(s.CallData)-1] = 1 << 11 },
		"a coefficient": func(s gnarkview.System) { s.CallData[len(s.CallData)-2] = 1 << 11 },
		"a count":       func(s gnarkview.System) { s.NbInternalVariables = 1 << 40 },
		"a commitment":  func(s gnarkview.System) { s.CommitmentInfo.(constraint.Groth16Commitments)[0].CommitmentIndex = 0 },
	} {
		cs, err := frontend.Compile(curve.BN254.Modulus(), r1cs.NewBuilder, new(gnarktest.Committed))
		require.NoError(t, err)
		system, err := gnarkview.SystemOf(cs)
		require.NoError(t, err)
		spoil(system)
		_, err = Make(system)
		require.ErrorContains(t, err, "no key can be made", name)
	}
}
