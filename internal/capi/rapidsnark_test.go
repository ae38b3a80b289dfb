package capi

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/fixture"
)

func inputOf(data []byte) Input { return Input{&data[0], uint64(len(data))} }

// room is a caller's output buffer, with no terminator in it.
type room struct {
	data []byte
	size uint64
}

func newRoom(size uint64) *room { return &room{bytes.Repeat([]byte{'?'}, int(size)), size} }
func (r *room) output() Output  { return Output{&r.data[0], &r.size} }
func (r *room) text() []byte    { return r.data[:r.size] }

func TestRapidsnark(t *testing.T) {
	l := newLibrary(t, onCPU)
	prove := func(c fixture.Circuit, witness []byte, proof, public *room) error {
		return l.ProveOnce(t.Context(), KeyBuffer(inputOf(read(t, c.Key()))), inputOf(witness), proof.output(), public.output())
	}
	for c, proofSize := range map[fixture.Circuit]uint64{fixture.Nested: 810, fixture.NoPublic: 810, fixture.BitsBLS: ProofSize} {
		t.Run(string(c)+" is proved within the sizes promised", func(t *testing.T) {
			var publicSize uint64
			require.NoError(t, PublicSize(KeyFile(c.Key()), &publicSize))
			proof, public := newRoom(proofSize), newRoom(publicSize)
			require.NoError(t, prove(c, read(t, c.Witness()), proof, public))
			require.JSONEq(t, string(read(t, c.Public())), string(public.text()))
			require.Equal(t, []byte{0, 0}, []byte{proof.data[proof.size], public.data[public.size]})
			require.NoError(t, circom.VerifyJSON(read(t, c.VerifyingKey()), public.text(), proof.text()))
			if c == fixture.Nested {
				path := filepath.Join(t.TempDir(), "proof.json")
				require.NoError(t, os.WriteFile(path, proof.text(), 0o600))
				fixture.SnarkjsVerify(t, c.VerifyingKey(), c.Public(), path)
			}
		})
	}

	const c = fixture.Multiplier
	witness := read(t, c.Witness())
	t.Run("a short buffer is left alone, and told the size that it needs", func(t *testing.T) {
		public := newRoom(1)
		require.Equal(t, ProverShortBuffer, ProverCode(prove(c, witness, newRoom(ProofSize), public)))
		require.Equal(t, "?", string(public.data))
		require.Equal(t, ProverShortBuffer, ProverCode(prove(c, witness, newRoom(ProofSize), newRoom(public.size-1))))
		require.NoError(t, prove(c, witness, newRoom(ProofSize), newRoom(public.size)))
	})
	t.Run("only a witness of another length has a code of its own", func(t *testing.T) {
		code := func(witness []byte) int { return ProverCode(prove(c, witness, newRoom(ProofSize), newRoom(100))) }
		require.Equal(t, ProverWitnessLength, code(read(t, fixture.Chain.Witness())))
		require.Equal(t, ProverError, code(witness[:len(witness)-1]))
		wrong := bytes.Clone(witness)
		wrong[len(wrong)-32] ^= 1
		require.Equal(t, ProverError, code(wrong))
	})
	t.Run("null pointers and files of another kind are refused", func(t *testing.T) {
		out := newRoom(ProofSize).output()
		for _, source := range []KeySource{KeyFile(""), KeyFile(c.Witness()), KeyBuffer{}, KeyBuffer(inputOf(witness))} {
			require.Equal(t, BadInput, Code(PublicSize(source, new(uint64))))
			require.Equal(t, BadInput, Code(l.CreateProver(t.Context(), new(Handle), source)))
		}
		requireBadInput(t, PublicSize(KeyFile(c.Key()), nil), "null")
		requireBadInput(t, l.CreateProver(t.Context(), nil, KeyFile(c.Key())), "null")
		requireBadInput(t, l.ProveOnce(t.Context(), KeyFile(c.Key()), Input{}, out, out), "witness buffer is null")
		requireBadInput(t, l.ProveOnce(t.Context(), KeyFile(c.Key()), inputOf(witness), out, Output{}), "null")
		requireBadInput(t, l.ProveWitness(t.Context(), 0, inputOf(witness), out, out), "prover is null")
		require.Empty(t, l.zkeys.objects)
	})
	t.Run("the verifier tells an invalid proof from text that it cannot use", func(t *testing.T) {
		vk, proof := read(t, c.VerifyingKey()), read(t, c.Proof())
		tooLarge := `["` + "0x" + string(bytes.Repeat([]byte{'f'}, 64)) + `"]`
		for public, code := range map[string]int{
			string(read(t, c.Public())): VerifierValid, `["5"]`: VerifierInvalid, tooLarge: VerifierInvalid,
			`["5", "6"]`: VerifierError, `[`: VerifierError, ``: VerifierError,
		} {
			require.Equal(t, code, VerifierCode(circom.VerifyJSON(vk, []byte(public), proof)), public)
		}
		require.Equal(t, VerifierError, VerifierCode(circom.VerifyJSON(vk, []byte(tooLarge), vk)))
		require.Equal(t, VerifierError, VerifierCode(circom.VerifyJSON(proof, []byte(`["5"]`), proof)))
	})
	t.Run("a message is cut to its buffer, between characters", func(t *testing.T) {
		message := newRoom(5)
		WriteMessage(&message.data[0], 4, errors.New("abé"))
		require.Equal(t, "ab\x00??", string(message.data))
	})
}
