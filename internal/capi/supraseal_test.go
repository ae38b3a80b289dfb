package capi

import (
	"errors"
	"math/bits"
	"os"
	"testing"

	"github.com/sourcegraph/conc/pool"
	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/cuda/cudatest"
	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/bellman"
	"github.com/provegraph/provegraph/groth16/circom"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/pipelines"
)

func TestProving(t *testing.T) {
	l := newLibrary(t, onCPU)
	key := openKey(t, l, bitsFile("circuit.params"), false)

	t.Run("calls from many threads share one loaded key", func(t *testing.T) {
		calls, threads := []*call{newCall(t, 2), newCall(t, 1), newCall(t, 1)}, pool.New().WithErrors()
		for _, c := range calls {
			threads.Go(func() error { return c.prove(t, l, key) })
		}
		require.NoError(t, threads.Wait())
		loaded := l.keys.get(*key).key
		again := openKey(t, l, bitsFile("circuit.params"), false)
		require.NoError(t, calls[1].prove(t, l, again))
		require.Same(t, loaded, l.keys.get(*again).key)
		for _, c := range calls {
			c.requireExpected(t)
		}
	})
	t.Run("r and s may be zero, for each partition by itself", func(t *testing.T) {
		c := newCall(t, 2)
		c.r[1], c.s[1] = curve.Scalar{}, curve.Scalar{}
		require.NoError(t, c.prove(t, l, key))
		require.Equal(t, read(t, bitsFile("expected_proof.bin")), c.proofs[0][:])
		require.NotEqual(t, c.proofs[0], c.proofs[1])

		vk, err := circom.ReadVerifyingKey(bitsFile("verification_key.json"))
		require.NoError(t, err)
		public, err := circom.ReadPublic(bitsFile("public.json"), vk)
		require.NoError(t, err)
		point := func(g curve.Group, at int) curve.Point {
			p, err := bellman.Curve.PointFromBytes(g, c.proofs[1][at:][:bellman.Curve.PointSize(g)])
			require.NoError(t, err)
			return p
		}
		require.NoError(t, groth16.Verify(vk, public, groth16.Proof{A: point(curve.G1, 0), B: point(curve.G2, 96), C: point(curve.G1, 288)}))
	})
	t.Run("bits past a density's end mean nothing", func(t *testing.T) {
		c := newCall(t, 2)
		*c.assignments[0].BInput.Words |= 1 << 63
		require.NoError(t, c.prove(t, l, key))
		c.requireExpected(t)
	})
	t.Run("a wrong assignment gives no proof", func(t *testing.T) {
		c := newCall(t, 2)
		c.assignments[1].B = c.assignments[1].A
		require.Equal(t, Unsatisfied, Code(c.prove(t, l, key)))
		require.Equal(t, make([]Proof, 2), c.proofs)
	})
	t.Run("a pending proof ends once, and gives its memory back", func(t *testing.T) {
		c := newCall(t, 2)
		for _, end := range []func(Handle){
			l.Destroy,
			func(h Handle) { require.NoError(t, l.Finalize(h, &c.proofs[0])) },
			func(h Handle) { requireBadInput(t, l.Finalize(h, nil), "null") },
		} {
			var h Handle
			require.NoError(t, l.Start(t.Context(), c.batch(), key, &h))
			end(h)
			require.Zero(t, hostPool(l).Used)
			requireBadInput(t, l.Finalize(h, &c.proofs[0]), "finalized or destroyed")
			l.Destroy(h)
		}
	})
}

func TestBatchLargerThanTheBudget(t *testing.T) {
	// prove starts a batch, spoils the caller's memory, and only then finalizes.
	prove := func(t *testing.T, config pipelines.Config, count int) *Library {
		l, c := newLibrary(t, config), newCall(t, count)
		var h Handle
		require.NoError(t, l.Start(t.Context(), c.batch(), openKey(t, l, bitsFile("circuit.params"), false), &h))
		c.overwrite()
		require.NoError(t, l.Finalize(h, &c.proofs[0]))
		c.requireExpected(t)
		return l
	}
	t.Run("passes one partition at a time on the CPU", func(t *testing.T) {
		config := onCPU
		config.Resources.HostMemory = 1 << 30
		one := hostPool(prove(t, config, 1))
		config.Resources.HostMemory -= pipelines.Size(one.Size - one.Peak)
		ten := hostPool(prove(t, config, 10))
		require.Equal(t, []int64{one.Peak, one.Peak}, []int64{ten.Size, ten.Peak})
	})
	t.Run("passes one partition at a time on a card", func(t *testing.T) {
		x := newCall(t, 1).assignments[0]
		size := device.VectorBytes(int(x.InputCount+x.AuxCount)) + 2*device.VectorBytes(int(x.Rows))
		l := prove(t, pipelines.Config{
			Device: "cuda", Driver: cudatest.Driver(t, cudatest.Config{}),
			Resources: pipelines.Resources{HostMemory: pipelines.Size(size), VRAMMargin: pipelines.MiB},
		}, 2)
		require.Equal(t, size, hostPool(l).Peak)
	})
}

// moveBit changes a density, and not its count of ones.
func moveBit(d Density) {
	word := *d.Words
	*d.Words = word&(word-1) | 1<<bits.TrailingZeros64(^word)
}

func TestBadArguments(t *testing.T) {
	l := newLibrary(t, onCPU)
	key := openKey(t, l, bitsFile("circuit.params"), false)
	require.NoError(t, newCall(t, 1).prove(t, l, key))
	tooLarge := arith.BLS12381.Fr().Modulus()
	for cause, spoil := range map[string]func(c *call, last *Assignment){
		"different circuits":          func(_ *call, a *Assignment) { a.AuxCount++ },
		"variables in A":              func(_ *call, a *Assignment) { a.AAux.Ones-- },
		"not one for each variable":   func(_ *call, a *Assignment) { a.BAux.Bits-- },
		"1025 rows":                   func(_ *call, a *Assignment) { a.Rows++ },
		"0 rows":                      func(_ *call, a *Assignment) { a.Rows = 0 },
		"assignment 1: a vector":      func(_ *call, a *Assignment) { a.B = nil },
		"differ from the first one's": func(_ *call, a *Assignment) { moveBit(a.BInput) },
		"of another circuit":          func(c *call, a *Assignment) { moveBit(a.BInput); moveBit(c.assignments[0].BInput) },
		"not the constant 1":          func(_ *call, a *Assignment) { *a.Inputs = curve.Scalar{1} },
		"a variable is outside":       func(_ *call, a *Assignment) { *a.Aux = tooLarge },
		"r or s is outside":           func(c *call, _ *Assignment) { c.s[1] = tooLarge },
	} {
		t.Run(cause, func(t *testing.T) {
			c := newCall(t, 2)
			spoil(c, &c.assignments[1])
			requireBadInput(t, c.prove(t, l, key), cause)
			require.Zero(t, hostPool(l).Used)
		})
	}
	t.Run("null pointers are refused, and leave the key as it was", func(t *testing.T) {
		c := newCall(t, 1)
		requireBadInput(t, l.Prove(t.Context(), Batch{}, key, &c.proofs[0]), "not 0")
		requireBadInput(t, l.Prove(t.Context(), Batch{Count: 1}, key, &c.proofs[0]), "null")
		requireBadInput(t, l.Prove(t.Context(), c.batch(), key, nil), "null")
		requireBadInput(t, l.Start(t.Context(), c.batch(), key, nil), "null")
		requireBadInput(t, c.prove(t, l, nil), "null")
		requireBadInput(t, l.CreateSRS(nil, "key", false), "null")
		require.NoError(t, errors.Join(l.DropSRS(nil), l.DropSRS(new(Handle)), l.EvictSRS(nil), c.prove(t, l, key)))
		require.Equal(t, 1, l.keys.get(*key).references)
	})
	t.Run("a fault in parallel work is a bad argument too", func(t *testing.T) {
		requireBadInput(t, Guard(func() error {
			arith.Parallel(2, 1, func(_, _ int) { *At[uint64](8) = 0 })
			return nil
		}), "outside the process's memory")
	})
	t.Run("a panic is a failure that does not show its value", func(t *testing.T) {
		err := Guard(func() error { panic("secret") })
		require.Equal(t, Failure, Code(err))
		require.NotContains(t, Message(err), "secret")
	})
}

func TestKeys(t *testing.T) {
	t.Run("a key lasts as long as a clone or a proof of it", func(t *testing.T) {
		l, c := newLibrary(t, onCPU), newCall(t, 1)
		key := openKey(t, l, bitsFile("circuit.params"), false)
		clone, stale := l.CloneSRS(key), *key
		require.NoError(t, errors.Join(l.DropSRS(key), l.DropSRS(&stale)))
		require.Zero(t, l.CloneSRS(key))
		var h Handle
		require.NoError(t, l.Start(t.Context(), c.batch(), &clone, &h))
		require.NoError(t, errors.Join(l.DropSRS(&clone), l.Finalize(h, &c.proofs[0])))
		c.requireExpected(t)
		require.Empty(t, l.files.open)
	})
	t.Run("the cache keeps the last four keys until they are evicted", func(t *testing.T) {
		l := newLibrary(t, onCPU)
		var path string
		for range cacheSize + 1 {
			path = copyOfKey(t)
			require.NoError(t, l.DropSRS(openKey(t, l, path, true)))
		}
		key := openKey(t, l, path, true)
		require.NoError(t, errors.Join(l.EvictSRS(key), newCall(t, 1).prove(t, l, key)))
		require.Len(t, l.files.open, cacheSize)
		require.NoError(t, l.DropSRS(key))
		require.Len(t, l.files.open, cacheSize-1)
	})
	t.Run("a first call with a wrong density does not spoil the key", func(t *testing.T) {
		l, wrong, right := newLibrary(t, onCPU), newCall(t, 1), newCall(t, 1)
		key := openKey(t, l, bitsFile("circuit.params"), false)
		moveBit(wrong.assignments[0].BAux)
		require.Equal(t, Unsatisfied, Code(wrong.prove(t, l, key)))
		require.NoError(t, right.prove(t, l, key))
		right.requireExpected(t)
	})
	t.Run("a file that is missing, of another kind or cut while open is an error", func(t *testing.T) {
		l, path := newLibrary(t, onCPU), copyOfKey(t)
		requireBadInput(t, l.CreateSRS(new(Handle), path+".gone", false), path)
		requireBadInput(t, l.CreateSRS(new(Handle), fixture.Multiplier.Key(), false), ".zkey")
		key := openKey(t, l, path, false)
		require.NoError(t, os.Truncate(path, 0))
		requireBadInput(t, newCall(t, 1).prove(t, l, key), "cut short")
	})
	t.Run("a device that failed to start is tried again", func(t *testing.T) {
		config := pipelines.Config{Device: "cuda", Driver: copyOfKey(t)}
		l := New(func() (*pipelines.Prover, error) { return pipelines.Open(config) })
		require.Equal(t, Failure, Code(l.CreateSRS(new(Handle), bitsFile("circuit.params"), true)))
		require.Empty(t, l.files.open)
		config = onCPU
		openKey(t, l, bitsFile("circuit.params"), true)
		require.NoError(t, l.Close())
	})
}

func BenchmarkToPlain(b *testing.B) {
	src, dst := make([]curve.Scalar, 1<<20), make([]curve.Scalar, 1<<20)
	for i := range src {
		if src[i] = arith.BLS12381.Fr().Random(); i%100 != 0 {
			src[i] = arith.BLS12381.Fr().ToMontgomery(curve.Scalar{src[i][0] & 1})
		}
	}
	b.SetBytes(int64(len(src)) * arith.ScalarSize)
	for b.Loop() {
		require.NoError(b, toPlain(dst, src))
	}
}
