package cache

import (
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/errgroup"

	"github.com/provegraph/provegraph/internal/arith"
)

// Each piece of a large array has a file of its own, since the writes to one file take turns.
const leastPiece, mostPiece = 1 << 20, 32 << 20

// eachPiece reads or writes the pieces on every processor, and returns their sums.
func eachPiece(dir string, pieces [][]byte, move func(path string, piece []byte) (sum uint64, err error)) ([]byte, error) {
	sums := make([]uint64, len(pieces))
	var movers errgroup.Group
	movers.SetLimit(runtime.GOMAXPROCS(0))
	for i, piece := range pieces {
		movers.Go(func() (err error) {
			sums[i], err = move(filepath.Join(dir, strconv.Itoa(i)), piece)
			return err
		})
	}
	err := movers.Wait()
	return arith.View[byte](sums), err
}

func writePiece(path string, piece []byte) (uint64, error) {
	return xxhash.Sum64(piece), os.WriteFile(path, piece, 0o600)
}

func readPiece(path string, piece []byte) (uint64, error) {
	f, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer func() { _ = f.Close() }()
	const staysInCache = 256 << 10
	sum := xxhash.New()
	for part := range slices.Chunk(piece, staysInCache) {
		if _, err := io.ReadFull(f, part); err != nil {
			return 0, err
		}
		_, _ = sum.Write(part)
	}
	return sum.Sum64(), nil
}
