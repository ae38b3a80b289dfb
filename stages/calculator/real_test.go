package calculator_test

import (
	"crypto"
	cryptorand "crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/fixture"
)

// changed returns a copy of an input with one other signal.
func changed(in input, name string, value any) input {
	in = maps.Clone(in)
	in[name] = value
	return in
}

// libraryCases are bodies of templates over in[3], which pass it to circomlib's. Each
// assertion in them fails for some edge values.
var libraryCases = []struct {
	files, body string
	slow        bool
}{
	{"comparators", "_ <== IsZero()(in[0]); _ <== IsEqual()([in[0], in[1]]); _ <== LessThan(64)([in[0], in[1]]); _ <== GreaterEqThan(200)([in[1], in[2]]);", false},
	{"bitify sign", "signal b[254] <== Num2Bits_strict()(in[0]); _ <== Sign()(b); _ <== Bits2Num_strict()(b); _ <== Num2BitsNeg(70)(in[1]);", false},
	{"bitify binsum binsub gates", `signal x[64] <== Num2Bits(64)(in[0]), y[64] <== Num2Bits(64)(in[1]);
		_ <== BinSum(64, 2)([x, y]); _ <== BinSub(64)([x, y]); _ <== MultiAND(64)(x); _ <== XOR()(x[0], y[0]); _ <== NOR()(x[1], y[1]);`, false},
	{"multiplexer mux2 switcher", `_ <== Multiplexer(1, 3)([[in[1]], [in[2]], [7]], in[0]); _ <== Mux2()([1, in[0], in[1], 4], [in[2], in[1]]);
		(_, _) <== Switcher()(in[0], in[1], in[2]);`, false},
	{"mimc mimcsponge", "_ <== MultiMiMC7(2, 91)([in[0], in[1]], in[2]); _ <== MiMCSponge(2, 220, 2)([in[0], in[1]], in[2]);", false},
	{"pointbits babyjub montgomery", `signal b[254] <== Num2Bits_strict()(in[0]), bits[256];
		for (var i = 0; i < 256; i++) { bits[i] <== i < 254 ? b[i % 254] : 0; }
		signal p[2] <== Bits2Point_Strict()(bits); _ <== Point2Bits_Strict()(p); (_, _) <== BabyDbl()(p[0], p[1]); _ <== Edwards2Montgomery()(p);`, false},
	{"poseidon smt/smtverifier", "_ <== Poseidon(3)(in); SMTVerifier(3)(in[0], in[1], [in[2], 1, 0], 1, 2, 0, in[1], in[2], 0);", true},
	{"babyjub pedersen escalarmulany", `signal x, y; (x, y) <== BabyPbk()(in[0]); signal b[64] <== Num2Bits(64)(in[1]);
		_ <== EscalarMulAny(64)(b, [x, y]); _ <== Pedersen(64)(b);`, true},
	{"eddsaposeidon", "signal x, y; (x, y) <== BabyPbk()(in[1]); EdDSAPoseidonVerifier()(in[0], x, y, in[1], x, y, in[2]);", true},
	{"sha256/sha256_2", "_ <== Sha256_2()(in[0], in[1]);", true},
}

func TestCircomlibInOrderAndAsTinyTasks(t *testing.T) {
	for _, c := range libraryCases {
		t.Run(c.files, func(t *testing.T) {
			if t.Parallel(); c.slow {
				fixture.Slow(t)
			}
			source := "pragma circom 2.1.5;\n"
			for file := range strings.FieldsSeq(c.files) {
				source += fmt.Sprintf("include \"circomlib/circuits/%s.circom\";\n", file)
			}
			wasm := fixture.Circom(t, source+"template T() { signal input in[3]; "+c.body+" } component main = T();", "--O0")
			g := &generator{Rand: rand.New(rand.NewPCG(1, 14))}
			value := func() string {
				return g.pick(g.pick(edges(curve.BN254)...), fmt.Sprint(g.IntN(3)), fmt.Sprint(g.Uint32()))
			}
			inputs := make([]input, 30)
			for i := range inputs {
				inputs[i] = input{"in": []string{value(), value(), value()}}
			}
			n := compare(t, wasm, inputs)
			assert.Positive(t, n.traced)
			assert.Zero(t, n.onWazero)
		})
	}
}

func TestSemaphore(t *testing.T) {
	fixture.Slow(t)
	g := &generator{Rand: rand.New(rand.NewPCG(2, 14))}
	siblings := make([]string, 20)
	for i := range siblings {
		siblings[i] = g.pick(edges(curve.BN254)...)
	}
	valid := input{"secret": "12345", "merkleProofLength": 20, "merkleProofIndex": 77777, "merkleProofSiblings": siblings, "scope": 1, "message": 2}
	inputs := []input{valid}
	for _, value := range edges(curve.BN254) {
		for _, name := range []string{"secret", "merkleProofLength", "merkleProofIndex", "scope"} {
			inputs = append(inputs, changed(valid, name, value))
		}
	}
	n := compare(t, filepath.Join(fixture.NodeModules(t), "@zk-kit", "semaphore-artifacts", "semaphore-20.wasm"), inputs)
	assert.Greater(t, n.traced, len(inputs)/2)
	assert.Positive(t, n.rejected)
	assert.Zero(t, n.onWazero)
}

// signedEmail returns zk-email's input for a header that a new key of that length has signed.
func signedEmail(t *testing.T, bits int, header string) input {
	key, err := rsa.GenerateKey(cryptorand.Reader, bits)
	require.NoError(t, err)
	digest := sha256.Sum256([]byte(header))
	signature, err := rsa.SignPKCS1v15(nil, key, crypto.SHA256, digest[:])
	require.NoError(t, err)
	limbs := func(v *big.Int) (limbs []string) {
		for limb := new(big.Int); len(limbs) < 17; limbs = append(limbs, limb.String()) {
			v, _ = new(big.Int).DivMod(v, new(big.Int).Lsh(big.NewInt(1), 121), limb)
		}
		return limbs
	}
	padded := append([]byte(header), 0x80)
	padded = binary.BigEndian.AppendUint64(append(padded, make([]byte, (120-len(padded))%64)...), uint64(8*len(header)))
	values := make([]int, 128)
	for i, b := range padded {
		values[i] = int(b)
	}
	return input{"emailHeader": values, "emailHeaderLength": len(padded), "pubkey": limbs(key.N), "signature": limbs(new(big.Int).SetBytes(signature))}
}

func TestZkEmail(t *testing.T) {
	fixture.Slow(t)
	wasm := fixture.Circom(t, `pragma circom 2.1.6;
		include "@zk-email/circuits/email-verifier.circom";
		component main { public [pubkey] } = EmailVerifier(128, 64, 121, 17, 1, 0, 0, 0);`, "--O1")
	const header = "from:sender@example.com\r\n"
	valid := signedEmail(t, 2048, header)
	assert.Equal(t, tally{traced: 4, rejected: 4}, compare(t, wasm, []input{
		valid, signedEmail(t, 2048, strings.Repeat(header, 2)),
		signedEmail(t, 1024, header), signedEmail(t, 1536, ""), // their moduli have leading zero limbs
		changed(valid, "signature", signedEmail(t, 1024, header)["signature"]), changed(valid, "emailHeaderLength", 65),
		changed(valid, "pubkey", make([]int, 17)), changed(valid, "signature", make([]int, 17)),
	}))
}
