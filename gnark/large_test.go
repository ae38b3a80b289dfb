package gnark

import (
	"crypto/rand"
	"crypto/sha256"
	"math/big"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/pipelines"

	secp "github.com/consensys/gnark-crypto/ecc/secp256k1/ecdsa"
	gnarkgroth16 "github.com/consensys/gnark/backend/groth16"
	"github.com/consensys/gnark/frontend"
	"github.com/consensys/gnark/frontend/cs/r1cs"
	"github.com/consensys/gnark/logger"
	"github.com/consensys/gnark/std/algebra/emulated/sw_bn254"
	"github.com/consensys/gnark/std/algebra/emulated/sw_emulated"
	"github.com/consensys/gnark/std/hash/sha2"
	"github.com/consensys/gnark/std/math/emulated"
	"github.com/consensys/gnark/std/math/uints"
	"github.com/consensys/gnark/std/rangecheck"
	recursion "github.com/consensys/gnark/std/recursion/groth16"
	"github.com/consensys/gnark/std/signature/ecdsa"
	"github.com/consensys/gnark/test"
	"github.com/sourcegraph/conc/pool"
	"github.com/stretchr/testify/require"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/provegraph/provegraph/internal/gnarktest"
)

// largeGadget returns a circuit of gnark's standard library, and a good assignment.
type largeGadget func(testing.TB) (circuit, assignment frontend.Circuit)

type preimage struct {
	Message [3]uints.U8
	Digest  [32]uints.U8 `gnark:",public"`
}

func (c *preimage) Define(api frontend.API) error {
	h, err := sha2.New(api)
	if err != nil {
		return err
	}
	h.Write(c.Message[:])
	for i, b := range h.Sum() {
		api.AssertIsEqual(b.Val, c.Digest[i].Val)
	}
	return nil
}

func sha256Gadget(testing.TB) (_, _ frontend.Circuit) {
	digest := sha256.Sum256([]byte("abc"))
	return new(preimage), &preimage{[3]uints.U8(uints.NewU8Array([]byte("abc"))), [32]uints.U8(uints.NewU8Array(digest[:]))}
}

type signed struct {
	Signature ecdsa.Signature[emulated.Secp256k1Fr]
	Digest    emulated.Element[emulated.Secp256k1Fr] `gnark:",public"`
	Key       ecdsa.PublicKey[emulated.Secp256k1Fp, emulated.Secp256k1Fr]
}

func (c *signed) Define(api frontend.API) error {
	c.Key.Verify(api, sw_emulated.GetSecp256k1Params(), &c.Digest, &c.Signature)
	return nil
}

func ecdsaGadget(t testing.TB) (_, _ frontend.Circuit) {
	digest := sha256.Sum256([]byte("abc"))
	key, err := secp.GenerateKey(rand.Reader)
	require.NoError(t, err)
	signature, err := key.Sign(digest[:], nil)
	require.NoError(t, err)
	scalar, coordinate := emulated.ValueOf[emulated.Secp256k1Fr], emulated.ValueOf[emulated.Secp256k1Fp]
	assignment := &signed{Digest: scalar(secp.HashToInt(digest[:]))}
	assignment.Signature.R, assignment.Signature.S = scalar(new(big.Int).SetBytes(signature[:32])), scalar(new(big.Int).SetBytes(signature[32:]))
	assignment.Key.X, assignment.Key.Y = coordinate(key.PublicKey.A.X), coordinate(key.PublicKey.A.Y)
	return new(signed), assignment
}

// verifier is gnark's verifier as a circuit.
type verifier struct {
	Proof  recursion.Proof[sw_bn254.G1Affine, sw_bn254.G2Affine]
	Key    recursion.VerifyingKey[sw_bn254.G1Affine, sw_bn254.G2Affine, sw_bn254.GTEl]
	Public recursion.Witness[sw_bn254.ScalarField]
}

func (c *verifier) Define(api frontend.API) error {
	v, err := recursion.NewVerifier[sw_bn254.ScalarField, sw_bn254.G1Affine, sw_bn254.G2Affine, sw_bn254.GTEl](api)
	if err != nil {
		return err
	}
	return v.AssertProof(c.Key, c.Proof, c.Public)
}

// verifierGadget checks a proof of ours that has a commitment.
func verifierGadget(t testing.TB) (_, _ frontend.Circuit) {
	s := gnarktest.New(t, curve.BN254, newGadget(func(api frontend.API, x, y frontend.Variable) error {
		rangecheck.New(api).Check(x, 8)
		api.AssertIsEqual(api.Mul(x, x), y)
		return nil
	}))
	w, field := s.Witness(t, gnarktest.Root(7)), s.Curve.Modulus()
	proof, err := Prove(s.System, s.PK, w, WithVerifyingKey(s.VK), recursion.GetNativeProverOptions(field, field))
	require.NoError(t, err)

	var values verifier
	values.Proof, err = recursion.ValueOfProof[sw_bn254.G1Affine, sw_bn254.G2Affine](proof)
	require.NoError(t, err)
	values.Key, err = recursion.ValueOfVerifyingKey[sw_bn254.G1Affine, sw_bn254.G2Affine, sw_bn254.GTEl](s.VK)
	require.NoError(t, err)
	values.Public, err = recursion.ValueOfWitness[sw_bn254.ScalarField](w)
	require.NoError(t, err)
	return &verifier{
		recursion.PlaceholderProof[sw_bn254.G1Affine, sw_bn254.G2Affine](s.System),
		recursion.PlaceholderVerifyingKey[sw_bn254.G1Affine, sw_bn254.G2Affine, sw_bn254.GTEl](s.System),
		recursion.PlaceholderWitness[sw_bn254.ScalarField](s.System),
	}, &values
}

func TestLargeGadgets(t *testing.T) {
	if os.Getenv("PROVEGRAPH_TEST_SLOW") == "" {
		t.Skip("their set-up is slow: set PROVEGRAPH_TEST_SLOW")
	}
	for name, gadget := range map[string]largeGadget{"SHA-256": sha256Gadget, "emulated ECDSA": ecdsaGadget} {
		t.Run("proves "+name, func(t *testing.T) {
			circuit, assignment := gadget(t)
			newRig(t, onAnyDevice(), gnarktest.New(t, curve.BN254, circuit)).proveAll(t, assignment)
		})
	}
	t.Run("makes a proof that a recursive verifier accepts", func(t *testing.T) {
		circuit, assignment := verifierGadget(t)
		require.NoError(t, test.IsSolved(circuit, assignment, curve.BN254.Modulus()))
	})
}

// BenchmarkGadgets times whole proofs, solver included, by gnark's prover and by
// ours on the device that PROVEGRAPH_DEVICE names, and then ours with many witnesses at once. gnark's
// verifier checks each, off the clock.
func BenchmarkGadgets(b *testing.B) {
	defer logger.Set(logger.Logger())
	logger.Disable()
	spans := tracetest.NewSpanRecorder()
	config, err := pipelines.Load(pipelines.Sources{Environ: os.Environ()})
	require.NoError(b, err)
	prover, err := Open(Options{Config: config, TracerProvider: sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))})
	require.NoError(b, err)
	defer func() { require.NoError(b, prover.Close()) }()

	compare := func(c curve.Curve, gadget largeGadget) func(*testing.B) {
		return func(b *testing.B) {
			circuit, assignment := gadget(b)
			s := setUpWith(b, prover, c, circuit)
			w := s.Witness(b, assignment)
			key, err := prover.LoadKey(b.Context(), s.System, s.PK)
			require.NoError(b, err)
			defer func() { require.NoError(b, key.Close()) }()
			b.Logf("%d constraints, on %v", s.System.GetNbConstraints(), prover.Backend())

			measure := func(name string, prove func() (gnarkgroth16.Proof, error)) {
				b.Run(name, func(b *testing.B) {
					var proofs []gnarkgroth16.Proof
					next := func() {
						proof, err := prove()
						require.NoError(b, err)
						proofs = append(proofs, proof)
					}
					next() // a warm-up
					for b.Loop() {
						next()
					}
					for _, proof := range proofs {
						require.NoError(b, s.Verify(proof, w))
					}
				})
			}
			measure("gnark", func() (gnarkgroth16.Proof, error) { return gnarkgroth16.Prove(s.System, s.PK, w) })
			measure("provegraph", func() (gnarkgroth16.Proof, error) { return prover.Prove(b.Context(), key, w, WithUncheckedProof()) })
			b.Run("many", func(b *testing.B) {
				const many, atOnce = 128, 32
				for b.Loop() {
					spans.Reset()
					proofs := pool.NewWithResults[gnarkgroth16.Proof]().WithErrors().WithMaxGoroutines(atOnce)
					for range many {
						proofs.Go(func() (gnarkgroth16.Proof, error) { return prover.Prove(b.Context(), key, w, WithUncheckedProof()) })
					}
					all, err := proofs.Wait()
					b.StopTimer()
					require.NoError(b, err)
					for _, proof := range all {
						require.NoError(b, s.Verify(proof, w))
					}
					b.StartTimer()
				}
				b.ReportMetric(float64(many*b.N)/b.Elapsed().Seconds(), "proofs/s")
				b.ReportMetric(100*busyShare(spans.Ended()), "%busy")
			})
		}
	}
	for _, c := range curves {
		b.Run(c.String()+"/SHA-256", compare(c, sha256Gadget))
		b.Run(c.String()+"/ECDSA", compare(c, ecdsaGadget))
	}
	b.Run("bn254/verifier", compare(curve.BN254, verifierGadget))
}

// setUpWith is [gnarktest.New] for a circuit that gnark's own set-up would take long over.
func setUpWith(b *testing.B, prover *Prover, c curve.Curve, circuit frontend.Circuit) gnarktest.Setup {
	system, err := frontend.Compile(c.Modulus(), r1cs.NewBuilder, circuit)
	require.NoError(b, err)
	pk, vk, err := prover.Setup(b.Context(), system)
	require.NoError(b, err)
	return gnarktest.Setup{Curve: c, System: system, PK: pk, VK: vk}
}

// busyShare returns the share of the time in which a card runs kernels, from its first to its last.
func busyShare(spans []sdktrace.ReadOnlySpan) float64 {
	spans = slices.DeleteFunc(spans, func(s sdktrace.ReadOnlySpan) bool {
		return !slices.Contains(s.Attributes(), schema.Kind.String(schema.KindKernel))
	})
	if len(spans) == 0 {
		return 0
	}
	slices.SortFunc(spans, func(x, y sdktrace.ReadOnlySpan) int { return x.StartTime().Compare(y.StartTime()) })
	idle, end := time.Duration(0), spans[0].StartTime()
	for _, s := range spans {
		if idle += max(s.StartTime().Sub(end), 0); s.EndTime().After(end) {
			end = s.EndTime()
		}
	}
	return 1 - idle.Seconds()/end.Sub(spans[0].StartTime()).Seconds()
}
