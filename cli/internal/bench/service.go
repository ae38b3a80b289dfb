package bench

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"go.opentelemetry.io/otel/trace/noop"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/atomicfile"
	"github.com/provegraph/provegraph/internal/binfile"
	"github.com/provegraph/provegraph/internal/circom"
	"github.com/provegraph/provegraph/internal/units"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/service"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/client"
	"github.com/provegraph/provegraph/stages"
)

// ServiceOptions select what [Service] measures.
type ServiceOptions struct {
	Curve curve.Curve `json:"-"`
	// LogSize gives the circuit 2^LogSize rows and as many variables.
	LogSize int `json:"log_size"`
	// Jobs is how many are under way at once.
	Jobs int `json:"jobs"`
	// The library, the disk and the service are each timed after a warm-up, until
	// Time has passed and they have done Proofs. If both are zero, Time is 3 s.
	Time   time.Duration `json:"-"`
	Proofs int           `json:"-"`
	// Daemon has those of the service's settings that the benchmark leaves open.
	Daemon service.Options `json:"-"`
	// Dir is on the disk to use. Empty means the temporary directory.
	Dir string `json:"-"`
}

// ServiceReport is the result of [Service].
type ServiceReport struct {
	Device string `json:"device"`
	Curve  string `json:"curve"`
	ServiceOptions
	WitnessBytes int64 `json:"witness_bytes"`
	// Library proves from a witness in memory. Disk writes one to a new file, syncs
	// it and deletes it. Service takes one from a client and gives the proof back.
	Library Throughput `json:"library"`
	Disk    Throughput `json:"disk"`
	Service Throughput `json:"service"`
	// Share is the service's rate over the lesser of the other two.
	Share float64 `json:"share"`
	// Added is the service's median latency less the library's.
	Added time.Duration `json:"added_ns"`
	// Heap is the live heap in bytes after each fifth of Proofs, if they were given.
	Heap []uint64 `json:"heap_bytes,omitempty"`
}

const serviceKey = "bench"

// Service proves a generated circuit through the library, and then through a
// service in this process, with its queue on disk and a client over loopback TCP.
func Service(ctx context.Context, s Setting, o ServiceOptions) (*ServiceReport, error) {
	if o.Jobs < 1 || o.Proofs < 0 || o.Time < 0 {
		return nil, badOptions("there must be at least one job, and no count or time may be negative")
	}
	if o.Proofs == 0 {
		o.Time = cmp.Or(o.Time, 3*time.Second)
	}
	r := &ServiceReport{Device: s.Backend.String(), Curve: o.Curve.String(), ServiceOptions: o}
	return r, inTemporary(o.Dir, func(dir string) error { return r.measure(ctx, s, dir) })
}

// inTemporary gives work a new directory under parent, and removes that afterwards.
func inTemporary(parent string, work func(dir string) error) error {
	dir, err := os.MkdirTemp(parent, "provegraph-bench-")
	if err != nil {
		return badOptions("%w", err)
	}
	return errors.Join(work(dir), os.RemoveAll(dir))
}

func (r *ServiceReport) measure(ctx context.Context, s Setting, dir string) error {
	_, key, witnesses, err := generate(r.ServiceOptions.Curve, r.LogSize, 0, 2)
	if err != nil {
		return err
	}
	var files [2][]byte
	for i := range files {
		var file bytes.Buffer
		if err := circom.WriteWitness(&file, key.Curve, witnesses[i]); err != nil {
			return err
		}
		files[i], r.WitnessBytes = file.Bytes(), int64(file.Len())
	}
	binfile.WrapPoints(key, func(g curve.Group, source curve.PointSource) curve.PointSource {
		return s.Backend.Accelerate(key.Curve, g, source)
	})
	// It is synced now, so that the disk is not still writing it when it is timed.
	keyPath := filepath.Join(dir, serviceKey+".zkey")
	if err := writeSynced(keyPath, func(w io.Writer) error { return circom.WriteKey(w, key) }); err != nil {
		return err
	}

	l := load{lanes: r.Jobs, skip: r.Jobs, count: max(r.Proofs, 4*r.Jobs), time: r.Time}
	if r.Library, err = s.throughLibrary(ctx, keyPath, l, witnesses); err != nil {
		return err
	}
	r.Disk, err = l.run(ctx, func(_ context.Context, i int) error {
		path := filepath.Join(dir, fmt.Sprint("witness-", i))
		return cmp.Or(writeSynced(path, atomicfile.Bytes(path, files[i%2]).Write), os.Remove(path))
	})
	if err != nil {
		return err
	}
	l.counted = func(n int) {
		if r.Proofs >= 5 && n <= r.Proofs && n%(r.Proofs/5) == 0 {
			r.Heap = append(r.Heap, liveHeap())
		}
	}
	r.Daemon.Keys = dir
	r.Service, err = s.throughService(ctx, r.Daemon, l, files[:])
	r.Share, r.Added = r.Service.PerSecond/min(r.Library.PerSecond, r.Disk.PerSecond), r.Service.Latency-r.Library.Latency
	return err
}

func writeSynced(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Sync(), file.Close())
}

func liveHeap() uint64 {
	runtime.GC()
	runtime.GC() // pools give up their contents in two steps
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

// throughLibrary is not traced, so that a trace has only the service's jobs.
func (s Setting) throughLibrary(ctx context.Context, keyPath string, l load, witnesses [][]curve.Scalar) (_ Throughput, err error) {
	s.Tracer = noop.NewTracerProvider()
	g, err := s.start(pipelines.WithLogger(slog.New(slog.DiscardHandler))) // which would warn of the generated key
	if err != nil {
		return Throughput{}, err
	}
	defer func() { _ = g.Close() }()
	key, err := g.LoadKey(ctx, keyPath)
	if err != nil {
		return Throughput{}, err
	}
	defer func() { err = errors.Join(err, key.Close()) }()
	return l.run(ctx, func(ctx context.Context, i int) error {
		result, err := g.Prove(ctx, key, stages.Values{Witness: witnesses[i%len(witnesses)]})
		return checked(result.Verified, err)
	})
}

// throughService starts a service for the key in o.Keys, with its queue in that directory
// too, and times a client that sends the inputs in turn. One client stands for many, so
// its rate is not limited.
func (s Setting) throughService(ctx context.Context, o service.Options, l load, inputs [][]byte) (_ Throughput, err error) {
	o.Data, o.Listen, o.Rate, o.Preload = filepath.Join(o.Keys, "data"), cmp.Or(o.Listen, "127.0.0.1:0"), 1e9, []string{serviceKey}
	o.Config, o.Backend, o.TracerProvider, o.Logger = s.Config, s.Backend, s.Tracer, slog.New(slog.DiscardHandler)
	server, err := service.Start(ctx, o)
	if errors.Is(err, service.ErrBadOptions) {
		return Throughput{}, badOptions("%w", err)
	} else if err != nil {
		return Throughput{}, err
	}
	defer func() { err = errors.Join(err, server.Shutdown(ctx)) }()
	c, err := client.New(server.URL(), client.Options{Retry: time.Minute})
	if err != nil {
		return Throughput{}, err
	}
	defer c.Close()
	return l.run(ctx, func(ctx context.Context, i int) error {
		job, err := c.Prove(ctx, &api.SubmitRequest{Key: serviceKey}, client.Bytes(inputs[i%len(inputs)]))
		return checked(err == nil && job.Proofs[0].Verified, err)
	})
}

// Text has a table of the three rates.
func (r *ServiceReport) Text() string {
	row := func(name string, t Throughput) string {
		return fmt.Sprintf("%s\t%d\t%s\t%.2f\t%s\n", name, t.Count, milliseconds(t.Latency), t.PerSecond, units.Bytes(int64(t.PerSecond*float64(r.WitnessBytes))))
	}
	text := fmt.Sprintf("%s, 2^%d rows, witnesses of %s, on %s\n%d at a time, all verified.\n\n", r.Curve, r.LogSize, units.Bytes(r.WitnessBytes), r.Device, r.Jobs)
	text += "what\ttimed\tms each\ta second\twitness bytes a second\n" + row("library", r.Library) + row("disk, synced", r.Disk) + row("service", r.Service)
	text += fmt.Sprintf("\nThe service reaches %.1f%% of the lesser of the library and the disk.\n", 100*r.Share)
	if r.Jobs == 1 {
		text += fmt.Sprintf("It adds %s ms to a job.\n", milliseconds(r.Added))
	}
	if len(r.Heap) > 0 {
		text += "Live heap after each fifth of its jobs, in MiB:"
		for _, size := range r.Heap {
			text += fmt.Sprintf(" %.2f", float64(size)/(1<<20))
		}
		text += "\n"
	}
	return text
}
