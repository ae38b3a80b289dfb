package circom

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/inputfile"
)

// zk-email's fork of snarkjs writes each section of NAME.zkey to a file of its own, from NAME.zkeyb
// to NAME.zkeyk. Each has the magic "zky" with its letter, a version, a 1 and the section's length.
const chunkHeaderSize = 20

func chunkLetter(section uint32) string { return string(rune('a' + section)) }

// chunkedStem returns NAME.zkey for the path of one piece of a chunked key, or for that name
// itself if only its pieces exist. It returns "" for any other path.
func chunkedStem(path string) string {
	if strings.HasSuffix(path, ".zkey") {
		_, whole := os.Stat(path)
		if _, piece := os.Stat(path + chunkLetter(zkeyProtocol)); errors.Is(whole, fs.ErrNotExist) && piece == nil {
			return path
		}
	}
	for id := uint32(zkeyProtocol); id <= zkeyContributions; id++ {
		if strings.HasSuffix(path, ".zkey"+chunkLetter(id)) {
			return path[:len(path)-1]
		}
	}
	return ""
}

// readChunk reads the piece that has one section into memory.
func readChunk(stem string, id uint32) ([]byte, error) {
	path := stem + chunkLetter(id)
	data, err := inputfile.ReadAll(path)
	switch {
	case err != nil:
		err = fmt.Errorf("this piece of the chunked key cannot be read: %w", err)
	case !bytes.HasPrefix(data, []byte("zky"+chunkLetter(id))):
		err = inputfile.WrongKind(data, inputfile.Kind("piece "+chunkLetter(id)+" of a chunked key"))
	case len(data) < chunkHeaderSize || le.Uint64(data[chunkHeaderSize-8:]) != uint64(len(data)-chunkHeaderSize):
		err = errors.New("it is cut short, or has more after its end")
	default:
		return data[chunkHeaderSize:], nil
	}
	return nil, binfile.Blame(path, err)
}

func openChunkedKey(stem string) (_ *groth16.ProvingKey, err error) {
	bodies := map[uint32][]byte{}
	for id := uint32(zkeyProtocol); id <= zkeyH; id++ {
		if bodies[id], err = readChunk(stem, id); err != nil {
			return nil, err
		}
	}
	key, err := keyOfSections(bodies)
	return key, binfile.Blame(stem, err)
}
