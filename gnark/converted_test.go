package gnark

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"unsafe"

	bn "github.com/consensys/gnark-crypto/ecc/bn254"
	"github.com/consensys/gnark-crypto/ecc/bn254/fr/fft"
	bngnark "github.com/consensys/gnark/backend/groth16/bn254"
	"github.com/consensys/gnark/backend/witness"
	"github.com/consensys/gnark/constraint"
	bncs "github.com/consensys/gnark/constraint/bn254"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/internal/gnark/gnarkfile"
	"github.com/provegraph/provegraph/internal/gnarktest"
)

// convertSystem makes each of circom's signals an input of gnark's.
func convertSystem(from *circom.ConstraintSystem) *bncs.R1CS {
	cs, fr := bncs.NewR1CS(0), arith.ID(from.Curve).Fr()
	gate := cs.AddBlueprint(new(constraint.BlueprintGenericR1C))
	for v := range from.Variables {
		if v <= from.Public {
			cs.AddPublicVariable(strconv.Itoa(v))
		} else {
			cs.AddSecretVariable(strconv.Itoa(v))
		}
	}
	for row := range from.A.Rows() {
		sum := func(m curve.Matrix) (terms constraint.LinearExpression) {
			for i := m.Offsets[row]; i < m.Offsets[row+1]; i++ {
				coefficient := fr.FromMontgomery(fr.FromMontgomery(m.Values[i])).Big()
				terms = append(terms, cs.MakeTerm(cs.FromInterface(coefficient), int(m.Columns[i])))
			}
			return terms
		}
		cs.AddR1C(constraint.R1C{L: sum(from.A), R: sum(from.B), O: sum(from.C)}, gate)
	}
	return cs
}

func pointsOf[P bn.G1Affine | bn.G2Affine](t *testing.T, source curve.PointSource) []P {
	points := make([]P, source.Len())
	require.NoError(t, source.ReadPoints(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(points))), len(points)*int(unsafe.Sizeof(*new(P)))), 0))
	return points
}

// convertKeys puts a zkey's points, unchanged, into gnark's structs with gnark's own domain.
func convertKeys(t *testing.T, from *groth16.ProvingKey) (*bngnark.ProvingKey, *bngnark.VerifyingKey) {
	one := func(p curve.Point) curve.Points {
		return curve.Points{Curve: p.Curve(), Group: p.Group(), Data: p.Bytes()}
	}
	g1 := func(p curve.Point) bn.G1Affine { return pointsOf[bn.G1Affine](t, one(p))[0] }
	g2 := func(p curve.Point) bn.G2Affine { return pointsOf[bn.G2Affine](t, one(p))[0] }

	pk := &bngnark.ProvingKey{
		Domain:    *fft.NewDomain(uint64(from.Domain.Size())), //nolint:govet // gnark's key holds it by value
		InfinityA: make([]bool, from.Variables), InfinityB: make([]bool, from.Variables),
	}
	pk.G1.Alpha, pk.G1.Beta, pk.G1.Delta, pk.G2.Beta, pk.G2.Delta = g1(from.Alpha1), g1(from.Beta1), g1(from.Delta1), g2(from.Beta2), g2(from.Delta2)
	pk.G1.A, pk.G1.B, pk.G2.B = pointsOf[bn.G1Affine](t, from.A.Points), pointsOf[bn.G1Affine](t, from.B1.Points), pointsOf[bn.G2Affine](t, from.B2.Points)
	pk.G1.K, pk.G1.Z = pointsOf[bn.G1Affine](t, from.L.Points), pointsOf[bn.G1Affine](t, from.H)

	vk := new(bngnark.VerifyingKey)
	vk.G1.Alpha, vk.G1.Beta, vk.G1.Delta, vk.G1.K = pk.G1.Alpha, pk.G1.Beta, pk.G1.Delta, pointsOf[bn.G1Affine](t, from.VerifyingKey.IC)
	vk.G2.Beta, vk.G2.Gamma, vk.G2.Delta = pk.G2.Beta, g2(from.VerifyingKey.Gamma2), pk.G2.Delta
	require.NoError(t, vk.Precompute())
	return pk, vk
}

func saved(t *testing.T, write func(io.Writer) (int64, error)) string {
	var b bytes.Buffer
	_, err := write(&b)
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, b.Bytes(), 0o600))
	return path
}

func TestKeysWithNPointsInH(t *testing.T) {
	for _, c := range []fixture.Circuit{fixture.Multiplier, fixture.NoPublic, fixture.Linear, fixture.Chain} {
		t.Run("proves with snarkjs's key for "+string(c)+", converted as RISC Zero's is", func(t *testing.T) {
			zkey, err := circom.OpenKey(c.Key())
			require.NoError(t, err)
			defer func() { require.NoError(t, zkey.Close()) }()
			system, err := circom.ReadR1CS(c.R1CS())
			require.NoError(t, err)
			signals, err := circom.ReadWitness(c.Witness(), zkey)
			require.NoError(t, err)

			pk, vk := convertKeys(t, zkey)
			require.Len(t, pk.G1.Z, int(pk.Domain.Cardinality))
			s := gnarktest.Setup{Curve: zkey.Curve, VK: vk}
			s.System, err = gnarkfile.ReadSystem(saved(t, convertSystem(system).WriteTo))
			require.NoError(t, err)
			s.PK = openKey(t, saved(t, pk.WriteRawTo))

			values := make(chan any, len(signals))
			for _, v := range signals[1:] {
				values <- v.Big()
			}
			close(values)
			w, err := witness.New(zkey.Curve.Modulus())
			require.NoError(t, err)
			require.NoError(t, w.Fill(zkey.Public, zkey.Variables-zkey.Public-1, values))

			r := newRig(t, onAnyDevice(), s)
			proof, err := r.prover.Prove(t.Context(), r.key, w, WithUncheckedProof())
			require.NoError(t, err)
			require.NoError(t, s.Verify(proof, w))
		})
	}
	t.Run("ignores a last point after the coefficients of gnark's own key", func(t *testing.T) {
		s := gnarktest.New(t, curve.BN254, new(gnarktest.Square))
		pk := s.PK.(*bngnark.ProvingKey)
		pk.G1.Z = append(slices.Clip(pk.G1.Z), pk.G1.Alpha)
		s.PK = openKey(t, saved(t, pk.WriteTo))
		newRig(t, onAnyDevice(), s).proveAll(t, gnarktest.Root(3))

		pk.G1.Z = append(pk.G1.Z, pk.G1.Alpha)
		_, err := gnarkfile.OpenProvingKey(saved(t, pk.WriteTo))
		require.ErrorContains(t, err, "it has 3 H points for a domain of 2")
	})
}
