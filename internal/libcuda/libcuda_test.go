//go:build linux

package libcuda_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/provegraph/provegraph/cuda"
	"github.com/provegraph/provegraph/internal/hostmem"
	"github.com/provegraph/provegraph/internal/libcuda"
	"github.com/provegraph/provegraph/internal/standin"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const invalidValue, outOfMemory = 1, 2 // CUresults

// rig is a context with a stream, a page on the card and a pinned page.
type rig struct {
	*libcuda.Context
	t      *testing.T
	stream *libcuda.Stream
	memory cuda.Ptr
	pinned []byte
}

func newRig(t *testing.T, path string) *rig {
	driver, err := libcuda.Load(path)
	require.NoError(t, err)
	r := &rig{t: t}
	r.Context, err = driver.Open(0)
	r.keep(r.Close, err)
	r.stream = r.newStream()
	r.memory, err = r.Alloc(int64(os.Getpagesize()))
	r.keep(func() error { return r.Free(r.memory) }, err)
	pages, err := hostmem.Map(2 * int64(os.Getpagesize()))
	r.keep(func() error { return hostmem.Unmap(pages) }, err)
	r.pinned = pages[:os.Getpagesize()]
	r.keep(func() error { return r.Unregister(r.pinned) }, r.Register(r.pinned))
	return r
}

func (r *rig) keep(closer func() error, err error) {
	require.NoError(r.t, err)
	r.t.Cleanup(func() { assert.NoError(r.t, closer()) })
}

func (r *rig) newStream() *libcuda.Stream {
	s, err := r.NewStream(false)
	r.keep(s.Close, err)
	return s
}

func (r *rig) newEvent(timed bool) *libcuda.Event {
	e, err := r.NewEvent(timed)
	r.keep(e.Close, err)
	return e
}

func standIn(t *testing.T) (*standin.StandIn, *rig) {
	s := standin.New(t, standin.Config{})
	t.Cleanup(func() { assert.Zero(t, s.Live()) })
	return s, newRig(t, s.Path)
}

func TestDriver(t *testing.T) {
	t.Run("tells a missing library from a missing card", func(t *testing.T) {
		_, err := libcuda.Load(filepath.Join(t.TempDir(), "libcuda.so.1"))
		assert.ErrorIs(t, err, libcuda.ErrNoDriver)
		_, err = libcuda.Load(standin.New(t, standin.Config{Cards: -1}).Path)
		assert.ErrorIs(t, err, libcuda.ErrNoCard)
	})

	t.Run("names the call that failed", func(t *testing.T) {
		_, err := newRig(t, standin.Driver(t, standin.Config{})).Alloc(1 << 42)
		assert.ErrorIs(t, err, libcuda.ErrOutOfMemory)
		assert.ErrorContains(t, err, "cuMemAlloc_v2: CUDA_ERROR_OUT_OF_MEMORY (2)")
	})

	t.Run("knows memory that is pinned from end to end", func(t *testing.T) {
		r := newRig(t, standin.Driver(t, standin.Config{}))
		start, pinned := r.Pinned(r.pinned)
		assert.True(t, pinned)
		inner, _ := r.Pinned(r.pinned[16:32])
		assert.Equal(t, start.Add(16), inner)
		for name, memory := range map[string][]byte{"none": nil, "Go's": make([]byte, 64), "partly": r.pinned[:len(r.pinned)+1]} {
			address, pinned := r.Pinned(memory)
			assert.False(t, pinned, name)
			assert.Zero(t, address, name)
		}
	})
}

func TestStream(t *testing.T) {
	t.Run("skips work after an error, reports it once, and finishes what came before", func(t *testing.T) {
		s, r := standIn(t)
		r.stream.Fill(r.memory, 7, 1)
		r.stream.CopyOut(r.pinned[:4], r.memory)
		s.Fail("cuMemsetD32Async", 1, outOfMemory)
		r.stream.Fill(r.memory, 8, 1)
		r.stream.CopyOut(r.pinned[4:8], r.memory)
		assert.ErrorIs(t, r.stream.Sync(), libcuda.ErrOutOfMemory)
		assert.Equal(t, []byte{7, 0, 0, 0, 0, 0, 0, 0}, r.pinned[:8])
		assert.NoError(t, r.stream.Sync())
	})

	t.Run("finishes its work even if the wait for it fails", func(t *testing.T) {
		s, r := standIn(t)
		r.stream.Fill(r.memory, 7, 1)
		r.stream.CopyOut(r.pinned[:4], r.memory)
		s.Fail("cuEventQuery", 1, invalidValue)
		assert.ErrorContains(t, r.stream.Sync(), "cuEventQuery")
		assert.EqualValues(t, 7, r.pinned[0])
	})

	t.Run("fails with a stream that it waits for", func(t *testing.T) {
		s, r := standIn(t)
		other := r.newStream()
		s.Fail("cuMemsetD32Async", 1, outOfMemory)
		other.Fill(r.memory, 7, 1)
		r.stream.WaitFor(other)
		assert.ErrorIs(t, r.stream.Sync(), libcuda.ErrOutOfMemory)
		assert.ErrorIs(t, other.Sync(), libcuda.ErrOutOfMemory)
	})

	t.Run("names a kernel that cannot be found or launched, and skips an empty grid", func(t *testing.T) {
		s, r := standIn(t)
		module, err := r.LoadBuiltin("index")
		r.keep(module.Close, err)
		_, err = module.Kernel("absent")
		assert.ErrorContains(t, err, "kernel absent")
		kernel, err := module.Kernel("index_list")
		require.NoError(t, err)
		r.stream.Launch(kernel, cuda.Cover(0, 32))
		assert.NoError(t, r.stream.Sync())
		r.stream.Launch(kernel, cuda.Cover(1, 32), make([]uint64, 17)...)
		assert.ErrorContains(t, r.stream.Sync(), "kernel index_list: 17 arguments")
		assert.Zero(t, s.Calls("cuLaunchKernel"))
	})
}

func TestEvent(t *testing.T) {
	t.Run("orders two streams and the host", func(t *testing.T) {
		r := newRig(t, standin.Driver(t, standin.Config{}))
		producer, filled, copied := r.newStream(), r.newEvent(false), r.newEvent(false)
		producer.CopyIn(r.memory, []byte{1, 2, 3, 4})
		producer.Record(filled)
		r.stream.Wait(filled)
		r.stream.CopyOut(r.pinned[:4], r.memory)
		r.stream.Record(copied)
		require.NoError(t, copied.Sync())
		assert.Equal(t, []byte{1, 2, 3, 4}, r.pinned[:4])
	})

	t.Run("has a time only if it is timed", func(t *testing.T) {
		r := newRig(t, standin.Driver(t, standin.Config{}))
		start, end, untimed := r.newEvent(true), r.newEvent(true), r.newEvent(false)
		r.stream.Record(start)
		r.stream.Fill(r.memory, 0, 64)
		r.stream.Record(end)
		r.stream.Record(untimed)
		require.NoError(t, r.stream.Sync())
		elapsed, err := end.Since(start)
		require.NoError(t, err)
		assert.Positive(t, elapsed)
		_, err = untimed.Since(start)
		assert.ErrorContains(t, err, "CUDA_ERROR_INVALID_HANDLE")
	})
}
