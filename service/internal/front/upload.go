package front

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"connectrpc.com/connect"

	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/internal/units"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/keys"
	"github.com/provegraph/provegraph/service/internal/queue"
)

var errTooManyPartitions = fmt.Errorf("a job may have at most %d partitions", maxPartitions)

// inputs are a request's, piece by piece.
type inputs struct {
	piece   *api.Upload // the next to be stored; nil after the last
	receive func() (*api.Upload, error)
}

func wholeInputs(list []*api.Input) *inputs {
	next := 0
	in := &inputs{receive: func() (*api.Upload, error) {
		data := list[next].GetData()
		if text := list[next].GetJson(); text != "" {
			data = []byte(text)
		}
		next++
		return &api.Upload{Partition: uint32(next - 1), Size: int64(len(data)), Data: data, Last: next == len(list)}, nil
	}}
	in.piece, _ = in.receive()
	return in
}

func streamedInputs(ctx context.Context, stream *connect.ClientStream[api.Upload]) (_ *inputs, err error) {
	in := &inputs{receive: func() (*api.Upload, error) {
		uploadOf(ctx).stored()
		if !stream.Receive() {
			return nil, cmp.Or(stream.Err(), invalid(errors.New("the stream ended before a message marked as the last")))
		}
		return stream.Msg(), nil
	}}
	in.piece, err = in.receive()
	return in, err
}

func (in *inputs) advance(ctx context.Context) (err error) {
	if in.piece.Last {
		in.piece = nil
		return nil
	}
	before := in.piece.Partition
	if in.piece, err = in.receive(); err == nil && in.piece.Partition-before > 1 {
		return invalid(fmt.Errorf("partition %d follows partition %d", in.piece.Partition, before))
	}
	return cmp.Or(err, context.Cause(ctx))
}

// input is one partition's pieces.
type input struct {
	*inputs
	ctx       context.Context
	partition uint32
	head      []byte // the start, which has been taken from the pieces already
	limit     int64
	digest    io.Writer
}

func (in *input) more() bool { return in.piece != nil && in.piece.Partition == in.partition }

// peek reads far enough to tell what the input is. It returns the size that the
// client gives.
func (in *input) peek() (size int64, err error) {
	for size = in.piece.Size; in.more(); {
		in.head = append(in.head, in.piece.Data[:min(len(in.piece.Data), inputfile.HeadSize)]...)
		if len(in.piece.Data) > inputfile.HeadSize {
			in.piece.Data = in.piece.Data[inputfile.HeadSize:]
			break
		}
		if err := in.advance(in.ctx); err != nil || len(in.head) >= inputfile.HeadSize {
			return size, err
		}
	}
	return size, nil
}

func (in *input) checkSize(size int64) error {
	if size > in.limit {
		return invalid(fmt.Errorf("input %d is over the limit of %s", in.partition, units.Bytes(in.limit)))
	}
	return nil
}

func (in *input) WriteTo(w io.Writer) (int64, error) {
	w = io.MultiWriter(w, in.digest)
	n, err := w.Write(in.head)
	size := int64(n)
	for err == nil && in.more() {
		size += int64(len(in.piece.Data))
		if err = in.checkSize(size); err == nil {
			_, err = w.Write(in.piece.Data)
		}
		if err == nil {
			err = in.advance(in.ctx)
		}
	}
	return size, err
}

// isJSON reports whether an input is for the key's calculator. If the key's family
// has calculators, it refuses what is neither such an input nor a witness.
func isJSON(key *api.Key, head []byte) (bool, error) {
	needsCalculator := keys.LayoutOf(key.Family).NeedsCalculator
	switch {
	case len(head) == 0:
		return false, errors.New("it is empty")
	case needsCalculator == nil:
		return false, nil
	}
	json, err := needsCalculator(head)
	if json && !key.Calculator {
		return false, fmt.Errorf("it is JSON, and key %q has no calculator: send a .wtns", key.Name)
	}
	return json, err
}

// A putter is [queue.Inputs.Put], [discard] or a result of [into].
type putter func(ctx context.Context, upload string, partition int, expected int64, r io.WriterTo) (int64, error)

func discard(_ context.Context, _ string, _ int, _ int64, r io.WriterTo) (int64, error) {
	return r.WriteTo(io.Discard)
}

// into puts a job's only input in its record.
func into(record *queue.Record) putter {
	return func(_ context.Context, _ string, _ int, _ int64, r io.WriterTo) (int64, error) {
		var input bytes.Buffer
		size, err := r.WriteTo(&input)
		record.Input = input.Bytes()
		return size, err
	}
}

// receive hands the inputs to put, and notes them and their calculator in the record.
func (f *Front) receive(ctx context.Context, request *api.SubmitRequest, r *queue.Record, key *api.Key, all *inputs, put putter) (err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, queue.MaxUploadTime, invalid(fmt.Errorf("the upload took over %v", queue.MaxUploadTime)))
	defer cancel()
	digest := io.Discard
	if request.IdempotencyKey != "" {
		hash := inputsHash(request.IdempotencyKey)
		defer func() { r.InputsDigest = hash.Sum(nil) }()
		digest = hash
	}
	for partition := 0; all.piece != nil; partition++ {
		if partition == maxPartitions {
			return invalid(errTooManyPartitions)
		}
		checksum := crc32.NewIEEE()
		in := &input{inputs: all, ctx: ctx, partition: uint32(partition), limit: maxInput, digest: io.MultiWriter(digest, checksum)}
		if err := in.checkSize(all.piece.Size); err != nil {
			return err
		}
		expected, err := in.peek()
		if err != nil {
			return err
		}
		json, err := isJSON(key, in.head)
		if err == nil && partition > 0 && json != r.Json {
			err = errors.New("a job's inputs must be all witnesses or all JSON")
		}
		if err != nil {
			return invalid(fmt.Errorf("input %d: %w", partition, err))
		}
		r.Json = json
		if json {
			in.limit = maxJSON
		}
		if err := in.checkSize(expected); err != nil {
			return err
		}
		size, err := put(ctx, r.Upload, partition, max(expected, 0), in)
		if err != nil {
			return err
		}
		if expected != 0 && size != expected {
			return invalid(fmt.Errorf("input %d has %d bytes, and was said to have %d", partition, size, expected))
		}
		r.Sizes, r.Checksums = append(r.Sizes, size), append(r.Checksums, checksum.Sum32())
	}
	if !r.Json {
		return nil
	}
	if r.Job.CalculatorDigest, err = f.calculatorOf(ctx, key); err != nil {
		return err
	}
	return f.checkStatedCalculator(ctx, key, r.Job.CalculatorDigest, request.CalculatorSha256)
}
