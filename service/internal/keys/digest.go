package keys

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/service/api"
)

// pieceSize is part of the stored format, since queued jobs name digests.
const pieceSize = 16 << 20

// digest is the SHA-256 of each file's extension, size and the SHA-256 of its
// pieces. Those are read in parallel, since a key may have tens of GiB.
func digest(ctx context.Context, key Key) (string, error) {
	all := sha256.New()
	for _, f := range key.files {
		extension, read := filepath.Ext(f.path), f.Size
		if key.id == api.Family_FAMILY_FILECOIN {
			read = min(read, filecoinHead)
			_, _ = io.WriteString(all, key.Name) // the same file must not pass for two circuits
		}
		pieces, err := hashPieces(ctx, f.path, read)
		if err != nil {
			return "", fmt.Errorf("%s: %w", f.name(), inputfile.Cause(err))
		}
		all.Write(filePart(extension, f.Size, pieces))
	}
	return hex.EncodeToString(all.Sum(nil)), key.Check()
}

func hashPieces(ctx context.Context, path string, size int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	count := (size + pieceSize - 1) / pieceSize
	sums := make([]byte, count*sha256.Size)
	var readers errgroup.Group
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for i := range count {
		readers.Go(func() error {
			if err := context.Cause(ctx); err != nil {
				return err
			}
			h := sha256.New()
			_, err := io.CopyBuffer(h, io.NewSectionReader(file, i*pieceSize, pieceSize), make([]byte, min(size, 256<<10)))
			copy(sums[i*sha256.Size:], h.Sum(nil))
			return err
		})
	}
	return sums, readers.Wait()
}
