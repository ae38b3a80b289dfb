package queue

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
)

// Inputs keeps the witnesses of unfinished jobs. Each job's have a name from
// [NewUpload], and are numbered from 0.
type Inputs interface {
	// Put stores what r writes, and returns its size. The size that is
	// expected may be 0 if it is unknown. After an error, call Remove.
	Put(ctx context.Context, upload string, partition int, expected int64, r io.WriterTo) (int64, error)
	// Open starts to read an input. The result is an [*os.File] if it is on this machine.
	Open(ctx context.Context, upload string, partition int, size int64) (io.ReadCloser, error)
	// Remove deletes those of an upload's inputs that exist.
	Remove(ctx context.Context, upload string, partitions int) error
	// List returns each upload, with how many partitions it has.
	List(ctx context.Context) (map[string]int, error)
}

// NewUpload returns a name that no other upload has, and which says when it began.
func NewUpload() string { return fmt.Sprintf("%d-%s", time.Now().Unix(), rand.Text()) }

func uploadStart(upload string) time.Time {
	text, _, _ := strings.Cut(upload, "-")
	seconds, _ := strconv.ParseInt(text, 10, 64)
	return time.Unix(seconds, 0)
}

// countInput adds a name that starts with UPLOAD.PARTITION to a result of List.
func countInput(uploads map[string]int, name string) {
	if parts := strings.Split(name, "."); len(parts) >= 2 {
		if partition, err := strconv.ParseUint(parts[1], 10, 16); err == nil {
			uploads[parts[0]] = max(uploads[parts[0]], int(partition)+1)
		}
	}
}
