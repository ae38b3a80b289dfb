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
	"time"

	"github.com/provegraph/provegraph/cli/internal/keypoints"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/groth16/circom"
	"github.com/provegraph/provegraph/internal/units"
	"github.com/provegraph/provegraph/internal/workload"
	"github.com/provegraph/provegraph/service"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/client"
	"github.com/provegraph/provegraph/stages"
)

// ServiceOptions select what [Service] measures.
type ServiceOptions struct {
	Curve groth16.Curve `json:"-"`
	// LogSize gives the circuit 2^LogSize rows and as many variables.
	LogSize int `json:"log_size"`
	// Jobs is how many are under way at once. Zero means 12.
	Jobs int `json:"jobs"`
	// The library, the disk and the service are each timed after a warm-up, until
	// Time has passed and they have done Proofs. If both are zero, Time is 3 s.
	Time   time.Duration `json:"-"`
	Proofs int           `json:"-"`
	// These are as in [service.Options], but an empty Listen is any port of loopback.
	Listen      string        `json:"-"`
	KeepResults time.Duration `json:"-"`
	Slots       int           `json:"-"`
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
// Every proof is verified by the graph, and again by whoever receives it.
func Service(ctx context.Context, s Setting, o ServiceOptions) (_ *ServiceReport, err error) {
	if o.Jobs < 0 || o.Proofs < 0 || o.Time < 0 {
		return nil, fmt.Errorf("%w: a count or time is negative", ErrBadOptions)
	}
	if o.Curve, o.Jobs = cmp.Or(o.Curve, groth16.BN254), cmp.Or(o.Jobs, 12); o.Proofs == 0 {
		o.Time = cmp.Or(o.Time, 3*time.Second)
	}
	dir, err := os.MkdirTemp(o.Dir, "provegraph-bench-")
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadOptions, err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	b := &serviceBench{Setting: s, options: o, dir: dir, load: load{lanes: o.Jobs, time: o.Time, count: o.Proofs}}
	if err := b.prepare(); err != nil {
		return nil, err
	}
	r := &ServiceReport{Device: s.Backend.String(), Curve: o.Curve.String(), ServiceOptions: o, WitnessBytes: int64(len(b.files[0]))}
	if r.Library, err = b.library(ctx); err != nil {
		return nil, err
	}
	if r.Disk, err = b.disk(ctx); err != nil {
		return nil, err
	}
	if r.Service, r.Heap, err = b.service(ctx); err != nil {
		return nil, err
	}
	r.Share, r.Added = r.Service.PerSecond/min(r.Library.PerSecond, r.Disk.PerSecond), r.Service.Latency-r.Library.Latency
	return r, nil
}

type serviceBench struct {
	Setting
	options ServiceOptions
	load    load
	dir     string

	witnesses    [2][]groth16.Scalar
	files        [2][]byte // the same, as .wtns
	verifyingKey bytes.Buffer
}

func (b *serviceBench) keyPath() string { return filepath.Join(b.dir, serviceKey+".zkey") }

func (b *serviceBench) prepare() error {
	circuit, err := workload.NewCircuit(b.options.Curve, b.options.LogSize, 0)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrBadOptions, err)
	}
	key, err := circom.Setup(circuit.System)
	if err != nil {
		return err
	}
	for i := range b.witnesses {
		b.witnesses[i] = make([]groth16.Scalar, key.Variables)
		circuit.Witness(b.witnesses[i], workload.Stream(100+i))
		var file bytes.Buffer
		if err := circom.WriteWitness(&file, key.Curve, b.witnesses[i]); err != nil {
			return err
		}
		b.files[i] = file.Bytes()
	}
	if err := circom.WriteVerifyingKey(&b.verifyingKey, key.VerifyingKey); err != nil {
		return err
	}
	keypoints.Wrap(key, func(g groth16.Group, source groth16.PointSource) groth16.PointSource {
		return b.Backend.Accelerate(key.Curve, g, source)
	})
	// It is synced now, so that the disk is not still writing it when it is timed.
	return writeSynced(b.keyPath(), func(w io.Writer) error { return circom.WriteKey(w, key) })
}

func writeSynced(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Sync(), file.Close())
}

// check verifies a proof of witness i as its receiver would.
func (b *serviceBench) check(i int, proof *api.Proof) error {
	if !proof.Verified {
		return errors.New("the graph has no verify stage, and a benchmark must check its proofs")
	}
	var public bytes.Buffer
	if err := circom.WritePublic(&public, b.witnesses[i%2][1:2]); err != nil {
		return err
	}
	return circom.VerifyJSON(b.verifyingKey.Bytes(), public.Bytes(), []byte(proof.ProofJson))
}

func (b *serviceBench) library(ctx context.Context) (_ Throughput, err error) {
	prover, err := b.open(b.Config, nil)
	if err != nil {
		return Throughput{}, err
	}
	defer func() { _ = prover.Close() }() // it shares the backend, so it only drains
	key, err := prover.LoadKey(ctx, b.keyPath())
	if err != nil {
		return Throughput{}, err
	}
	defer func() { err = errors.Join(err, key.Close()) }()
	return b.load.run(ctx, func(ctx context.Context, i int) (func() error, error) {
		result, err := prover.Prove(ctx, key, stages.Values{Witness: b.witnesses[i%2]})
		return func() error {
			var proof bytes.Buffer
			return cmp.Or(circom.WriteProof(&proof, result.Proof), b.check(i, &api.Proof{ProofJson: proof.String(), Verified: result.Verified}))
		}, err
	})
}

func (b *serviceBench) disk(ctx context.Context) (Throughput, error) {
	return b.load.run(ctx, func(_ context.Context, i int) (func() error, error) {
		path := filepath.Join(b.dir, fmt.Sprintf("witness-%d", i))
		err := writeSynced(path, func(w io.Writer) error {
			_, err := w.Write(b.files[i%2])
			return err
		})
		return func() error { return os.Remove(path) }, err
	})
}

func (b *serviceBench) service(ctx context.Context) (_ Throughput, heap []uint64, err error) {
	watched := b.load
	watched.fifth = func() { heap = append(heap, liveHeap()) }
	options := service.Options{Keys: b.dir, Listen: b.options.Listen, KeepResults: b.options.KeepResults, Slots: b.options.Slots}
	throughput, err := b.throughService(ctx, options, watched, b.files[:], b.check)
	return throughput, heap, err
}

// throughService starts a service for the key in o.Keys, with its queue in that directory
// too, and times a client that sends the inputs in turn. One client stands for many, so
// its rate is not limited.
func (s Setting) throughService(ctx context.Context, o service.Options, l load, inputs [][]byte, check func(int, *api.Proof) error) (_ Throughput, err error) {
	o.Data, o.Listen, o.Rate, o.Preload = filepath.Join(o.Keys, "data"), cmp.Or(o.Listen, "127.0.0.1:0"), 1e9, []string{serviceKey}
	o.Config, o.Backend, o.TracerProvider, o.Logger = s.Config, s.Backend, s.Tracer, slog.New(slog.DiscardHandler)
	server, err := service.Start(ctx, o)
	if errors.Is(err, service.ErrBadOptions) {
		return Throughput{}, fmt.Errorf("%w: %w", ErrBadOptions, err)
	} else if err != nil {
		return Throughput{}, err
	}
	defer func() { err = errors.Join(err, server.Shutdown(ctx)) }()
	c, err := client.New(server.URL(), client.Options{Retry: time.Minute})
	if err != nil {
		return Throughput{}, err
	}
	defer c.Close()
	return l.run(ctx, func(ctx context.Context, i int) (func() error, error) {
		job, err := c.Prove(ctx, &api.SubmitRequest{Key: serviceKey}, client.Bytes(inputs[i%len(inputs)]))
		return func() error { return check(i, job.Proofs[0]) }, err
	})
}

// WriteText writes the report as a table.
func (r *ServiceReport) WriteText(w io.Writer) error {
	row := func(name string, t Throughput) string {
		return fmt.Sprintf("%s\t%d\t%s\t%.2f\t%s", name, t.Count, milliseconds(t.Latency), t.PerSecond, units.Bytes(int64(t.PerSecond*float64(r.WitnessBytes))))
	}
	err := writeTable(w,
		fmt.Sprintf("%s, 2^%d rows, witnesses of %s, on %s\n%d at a time, all verified.", r.Curve, r.LogSize, units.Bytes(r.WitnessBytes), r.Device, r.Jobs),
		[]string{"what\ttimed\tms each\ta second\twitness bytes a second", row("library", r.Library), row("disk, synced", r.Disk), row("service", r.Service)})
	text := fmt.Sprintf("\nThe service reaches %.1f%% of the lesser of the library and the disk.\n", 100*r.Share)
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
	_, errText := io.WriteString(w, text)
	return cmp.Or(err, errText)
}
