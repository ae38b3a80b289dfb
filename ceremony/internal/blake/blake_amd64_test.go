//go:build !purego

package blake

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/blake2b"
)

func TestTheAssemblyGivesTheLibrarysHash(t *testing.T) {
	usual := kernel
	defer func() { kernel = usual }()
	kernel = compress // it needs no feature

	data := make([]byte, 1<<17)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	// The count before a long write may be beyond 32 bits, and either end of the write may lie anywhere in a block.
	for _, taken := range []uint64{0, 1<<32 - 1024} {
		for _, before := range []int{0, 1, 127, 128, 129} {
			for long := 1 << 16; long <= 1<<16+blake2b.BlockSize; long++ {
				ours, library := New(), New()
				s := ours.State()
				s.Compressed[0] = taken
				ours.Set(s)
				library.Set(s)
				at := 0
				for _, n := range []int{before, long, 0, 40_000, 3} {
					written, err := ours.Write(data[at : at+n])
					require.NoError(t, err)
					require.Equal(t, n, written)
					library.Hash.Write(data[at : at+n])
					at += n
					require.Equal(t, library.Sum(nil), ours.Sum(nil), "%d bytes after %d", n, at-n)
				}
			}
		}
	}
}

func BenchmarkWrite(b *testing.B) {
	data, d := make([]byte, 1<<18), New()
	for name, write := range map[string]func([]byte) (int, error){"ours": d.Write, "library": d.Hash.Write} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				_, _ = write(data)
			}
		})
	}
}
