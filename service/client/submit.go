package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/service/api"
)

// An Input opens one partition's witness or input.json, and gives its size, or 0
// if that is unknown. It is called again for each retry.
type Input func() (content io.ReadCloser, size int64, err error)

var errSpent = errors.New("the upload failed, and a pipe cannot be read again")

// File is the input in a file, which may be a pipe, though that allows no retry. An
// error in opening it is a [*groth16.InputError].
func File(path string) Input {
	var spent atomic.Bool
	return func() (io.ReadCloser, int64, error) {
		if spent.Load() {
			return nil, 0, &groth16.InputError{Path: path, Err: errSpent}
		}
		file, size, err := inputfile.Open(path)
		if err != nil {
			return nil, 0, &groth16.InputError{Path: path, Err: err}
		}
		spent.Store(size < 0)
		return file, max(size, 0), nil
	}
}

// Bytes is an input in memory, which must not change during the call.
func Bytes(data []byte) Input {
	return func() (io.ReadCloser, int64, error) {
		return io.NopCloser(bytes.NewReader(data)), int64(len(data)), nil
	}
}

// Submit streams a job's inputs, one for each partition, and returns once it is
// stored. The request must have no inputs of its own.
func (c *Client) Submit(ctx context.Context, request *api.SubmitRequest, inputs ...Input) (*api.Job, error) {
	if request == nil || len(inputs) == 0 {
		return nil, errors.New("a job needs a request and an input")
	}
	request = proto.CloneOf(request)
	if request.IdempotencyKey == "" && c.retry > 0 {
		request.IdempotencyKey, request.FirstTry = rand.Text(), true
	}
	var cause error // of the last retry
	job, err := c.retrying(ctx, func() (*api.JobResponse, error) {
		response, err := c.upload(ctx, request, inputs)
		request.FirstTry = false
		if Retryable(err) {
			cause = err
		}
		return response, err
	})
	if errors.Is(err, errSpent) && cause != nil {
		return nil, cause
	}
	return job, err
}

// Prove is [Client.Submit] and then [Client.Await]. If ctx ends between the two,
// the job goes on.
func (c *Client) Prove(ctx context.Context, request *api.SubmitRequest, inputs ...Input) (*api.Job, error) {
	job, err := c.Submit(ctx, request, inputs...)
	if err != nil {
		return nil, err
	}
	return c.Await(ctx, job.Id)
}

func (c *Client) upload(ctx context.Context, request *api.SubmitRequest, inputs []Input) (*api.JobResponse, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.api.SubmitStream(ctx)
	if err != nil {
		return nil, err
	}
	for i, input := range inputs {
		if err = send(ctx, stream, &api.Upload{Request: request, Partition: uint32(i)}, input, i == len(inputs)-1); err != nil {
			break
		}
		request = nil
	}
	if err != nil && !errors.Is(err, io.EOF) { // which means that the service has answered early
		cancel()
		_, _ = stream.CloseAndReceive()
		return nil, err
	}
	return stream.CloseAndReceive()
}

// send sends one input, starting with the fields of piece.
func send(ctx context.Context, stream *connect.ClientStreamForClientSimple[api.Upload, api.JobResponse], piece *api.Upload, input Input, last bool) error {
	// Pieces stay in the processor's cache from one copy to the next.
	const pieceSize = 256 << 10
	var size int64
	content, err := inputfile.AwaitOpen(ctx, func() (content io.ReadCloser, err error) {
		content, size, err = input()
		return content, err
	})
	if err != nil {
		return err
	}
	closeContent := sync.OnceFunc(func() { _ = content.Close() })
	defer closeContent()
	defer context.AfterFunc(ctx, closeContent)()

	buffer := make([]byte, min(cmp.Or(size, pieceSize)+1, pieceSize))
	for piece.Size = size; ; piece = (&api.Upload{Partition: piece.Partition}) {
		n, err := fill(content, buffer)
		if err != nil && err != io.EOF {
			return err
		}
		piece.Data, piece.Last = buffer[:n], last && err == io.EOF
		if sendErr := stream.Send(piece); sendErr != nil || err == io.EOF {
			return sendErr
		}
	}
}

// fill is [io.ReadFull], but tells the end of r from an error of r's own.
func fill(r io.Reader, buffer []byte) (n int, err error) {
	for n < len(buffer) && err == nil {
		var more int
		more, err = r.Read(buffer[n:])
		n += more
	}
	return n, err
}
