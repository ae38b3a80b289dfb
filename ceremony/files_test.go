package ceremony_test

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/ceremony"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/fixture"
)

func TestAStoppedRunGoesOn(t *testing.T) {
	t.Chdir(t.TempDir())
	writeCircuit(t, "circuit.r1cs", curve.BN254, 32)
	runCeremony(t, open(t, onCPU), curve.BN254, 5, "", ceremony.Source{})
	r := open(t, inSmallPieces)
	for want, step := range map[string]func(context.Context) error{
		"3.ptau": func(ctx context.Context) error { return r.PreparePowers(ctx, "2.ptau", "out") },
		"0.zkey": func(ctx context.Context) error {
			_, err := r.NewKey(ctx, "circuit.r1cs", "3.ptau", "out")
			return err
		},
	} {
		// run stops when so much of the main part is done, and returns that part's size.
		run := func(share float64) (size int64, _ error) {
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			r.Progress = func(part string, done, total int64) {
				if size == 0 {
					size = total
				}
				if part != "checking the result" && float64(done) > share*float64(total) {
					stop()
				}
			}
			err := step(ctx)
			return size, err
		}
		whole, err := run(0.6)
		require.ErrorIs(t, err, context.Canceled)
		require.ErrorContains(t, err, "stays in out.work")
		require.NoFileExists(t, "out")
		_, err = run(0.6)
		require.ErrorIs(t, err, context.Canceled)
		rest := must(run(1))(t)
		assert.Less(t, rest, whole)
		sameFiles(t, want, "out")
		require.NoDirExists(t, "out.work")

		// What the earlier run left is lost, but for its size.
		require.NoError(t, os.Remove("out"))
		_, err = run(0.6)
		require.ErrorIs(t, err, context.Canceled)
		require.NoError(t, os.Truncate("out.work/draft", 0))
		must(run(1))(t)
		sameFiles(t, want, "out")
		require.NoError(t, os.Remove("out"))
	}
}

// Zeros are points at infinity, and those are the transform of themselves.
func TestAFinishedDraftThatIsLostIsMadeAgain(t *testing.T) {
	t.Chdir(t.TempDir())
	r := open(t, onCPU)
	must(r.NewPowers(t.Context(), curve.BN254, 2, "0.ptau"))(t)
	require.NoError(t, r.PreparePowers(t.Context(), "0.ptau", "want"))

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	r.Progress = func(part string, _, _ int64) {
		if part == "checking the result" {
			stop()
		}
	}
	require.ErrorContains(t, r.PreparePowers(ctx, "0.ptau", "out"), "stays in out.work")
	require.NoError(t, os.Remove("out.work/draft"))
	require.NoError(t, r.PreparePowers(t.Context(), "0.ptau", "out"))
	sameFiles(t, "want", "out")
}

func TestNoFileIsReplaced(t *testing.T) {
	t.Chdir(t.TempDir())
	r, ctx := open(t, onCPU), t.Context()
	must(r.NewPowers(ctx, curve.BN254, 2, "0.ptau"))(t)
	before := read(t, "0.ptau")
	_, err := r.ContributeToPowers(ctx, "0.ptau", "0.ptau", beacon)
	require.ErrorIs(t, err, fs.ErrExist)
	assert.Equal(t, before, read(t, "0.ptau"))

	// Meanwhile a second run is refused, and a file appears under the name.
	r.Progress = func(part string, done, _ int64) {
		if part == "contributing" && done == 0 {
			_, err := open(t, onCPU).NewPowers(ctx, curve.BN254, 2, "1.ptau")
			assert.ErrorContains(t, err, "another run is writing it")
			assert.NoError(t, os.WriteFile("1.ptau", []byte("mine"), 0o600))
		}
	}
	_, err = r.ContributeToPowers(ctx, "0.ptau", "1.ptau", beacon)
	require.ErrorIs(t, err, fs.ErrExist)
	assert.Equal(t, "mine", string(read(t, "1.ptau")))
	assert.NoDirExists(t, "1.ptau.work")
}

func TestTheSameEntropyGivesOtherSecrets(t *testing.T) {
	t.Chdir(t.TempDir())
	r, source := open(t, onCPU), ceremony.Source{Entropy: "the same text"}
	must(r.NewPowers(t.Context(), curve.BN254, 1, "0.ptau"))(t)
	for _, path := range []string{"a.ptau", "b.ptau"} {
		must(r.ContributeToPowers(t.Context(), "0.ptau", path, source))(t)
		assert.NotContains(t, string(read(t, path)), source.Entropy)
	}
	assert.NotEqual(t, sections(read(t, "a.ptau"))[6], sections(read(t, "b.ptau"))[6])
}

// FuzzVerify checks that any file is either refused or described.
func FuzzVerify(f *testing.F) {
	const c = fixture.Multiplier
	dir, ctx := f.TempDir(), context.Background()
	r, err := ceremony.Open(onCPU)
	require.NoError(f, err)
	defer func() { assert.NoError(f, r.Close()) }()
	in := func(name string) string { return filepath.Join(dir, name) }
	_, errNew := r.NewPowers(ctx, curve.BN254, 2, in("0.ptau"))
	_, errBeacon := r.ContributeToPowers(ctx, in("0.ptau"), in("1.ptau"), beacon)
	errPrepare := r.PreparePowers(ctx, in("1.ptau"), in("2.ptau"))
	_, errKey := r.NewKey(ctx, c.R1CS(), in("2.ptau"), in("0.zkey"))
	_, errLast := r.ContributeToKey(ctx, in("0.zkey"), in("1.zkey"), beacon)
	require.NoError(f, errors.Join(errNew, errBeacon, errPrepare, errKey, errLast))
	for _, name := range []string{"2.ptau", "1.zkey"} {
		data, err := os.ReadFile(in(name))
		require.NoError(f, err)
		f.Add(data)
		f.Add(data[:len(data)/2])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		path := filepath.Join(t.TempDir(), "file")
		require.NoError(t, os.WriteFile(path, data, 0o600))
		ctx, stop := context.WithTimeout(t.Context(), 2*time.Second) // a beacon may take any time
		defer stop()
		_, errPowers := r.VerifyPowers(ctx, path)
		_, errKey := r.VerifyKey(ctx, c.R1CS(), in("2.ptau"), path)
		require.Error(t, cmp.Or(errPowers, errKey))
		for _, err := range []error{errPowers, errKey} {
			_, unusable := errors.AsType[*groth16.InputError](err)
			require.True(t, err == nil || unusable || errors.Is(err, ceremony.ErrInvalid) || ctx.Err() != nil, err)
		}
	})
}
