// Package telemetry has the service's metrics, and the recording of spans that
// feeds them and the jobs' timelines.
package telemetry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/common/expfmt"
	"go.opentelemetry.io/otel/attribute"
	exporter "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/queue"
	"github.com/provegraph/provegraph/tracing/schema"
)

// Metrics are one process's. They change no global.
type Metrics struct {
	http.Handler // gives them to Prometheus
	meter        metric.Meter
	registry     *prometheus.Registry

	submitted, ended, refused metric.Int64Counter
	jobTime, stageTime        metric.Float64Histogram
	gpuBusy                   metric.Float64Counter
}

// NewMetrics starts no goroutine, so there is nothing to close.
func NewMetrics() (*Metrics, error) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	reader, err := exporter.New(exporter.WithRegisterer(registry), exporter.WithoutScopeInfo(), exporter.WithoutTargetInfo())
	if err != nil {
		return nil, err
	}
	meter := sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader)).Meter(schema.Scope)
	m := &Metrics{Handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}), meter: meter, registry: registry}
	seconds, buckets := metric.WithUnit("s"), metric.WithExplicitBucketBoundaries(prometheus.ExponentialBuckets(0.001, 2, 21)...)
	var errs [6]error
	m.submitted, errs[0] = meter.Int64Counter("provegraph.jobs.submitted", metric.WithDescription("Jobs that this front end accepted."))
	m.ended, errs[1] = meter.Int64Counter("provegraph.jobs.ended", metric.WithDescription("Jobs that this process ended."))
	m.refused, errs[2] = meter.Int64Counter("provegraph.requests.refused", metric.WithDescription("Requests that got an error."))
	m.jobTime, errs[3] = meter.Float64Histogram("provegraph.job.duration", seconds, buckets, metric.WithDescription("From a job's submission to its end."))
	m.stageTime, errs[4] = meter.Float64Histogram("provegraph.stage.duration", seconds, buckets, metric.WithDescription("A stage's work on a partition."))
	m.gpuBusy, errs[5] = meter.Float64Counter("provegraph.gpu.busy", seconds, metric.WithDescription("Time for which a card ran kernels."))
	return m, errors.Join(errs[:]...)
}

// Text returns the metrics in Prometheus's text format.
func (m *Metrics) Text() (string, error) {
	families, err := m.registry.Gather()
	var text strings.Builder
	for _, family := range families {
		_, failure := expfmt.MetricFamilyToText(&text, family)
		err = errors.Join(err, failure)
	}
	return text.String(), err
}

func label(name, value string) metric.MeasurementOption {
	return metric.WithAttributes(attribute.String(name, value))
}

// Word returns a value of the API's enums in lower case, without its prefix.
func Word(value fmt.Stringer) string {
	_, word, _ := strings.Cut(value.String(), "_")
	return strings.ToLower(word)
}

// Submitted counts a job that was accepted.
func (m *Metrics) Submitted(job *api.Job) {
	m.submitted.Add(context.Background(), 1, label("key", job.Key))
}

// Refused counts a request by the code of its error.
func (m *Metrics) Refused(code string) { m.refused.Add(context.Background(), 1, label("code", code)) }

// Ended counts a job that has ended.
func (m *Metrics) Ended(job *api.Job) {
	ctx, key := context.Background(), label("key", job.Key)
	m.ended.Add(ctx, 1, key, label("state", Word(job.State)))
	m.jobTime.Record(ctx, job.Ended.AsTime().Sub(job.Submitted.AsTime()).Seconds(), key)
}

// Worked counts the stages and kernels of a partition.
func (m *Metrics) Worked(r *Recording) {
	ctx := context.Background()
	for _, s := range r.sorted(schema.KindStage) {
		m.stageTime.Record(ctx, s.end.Sub(s.start).Seconds(), label("stage", s.name))
	}
	for device, busy := range r.busy() {
		m.gpuBusy.Add(ctx, busy.Seconds(), label("device", device))
	}
}

// WatchQueue reads the queue's depth and counts the workers at each scrape.
func (m *Metrics) WatchQueue(q *queue.Queue, roster *queue.Roster, countStranded func() int64) error {
	jobs, errJobs := m.meter.Int64ObservableGauge("provegraph.queue.jobs", metric.WithDescription("Jobs that are queued or running."))
	tasks, errTasks := m.meter.Int64ObservableGauge("provegraph.queue.partitions", metric.WithDescription("Partitions that are queued or running."))
	workers, errWorkers := m.meter.Int64ObservableGauge("provegraph.workers", metric.WithDescription("Workers that are alive."))
	stranded, errStranded := m.meter.Int64ObservableGauge("provegraph.queue.stranded", metric.WithDescription("Queued jobs whose files no worker has."))
	damaged, errDamaged := m.meter.Int64ObservableCounter("provegraph.store.damaged", metric.WithDescription("Stored jobs and stretches of results that could not be read."))
	_, err := m.meter.RegisterCallback(func(ctx context.Context, o metric.Observer) error {
		o.ObserveInt64(stranded, countStranded())
		o.ObserveInt64(damaged, int64(q.Damaged()))
		o.ObserveInt64(workers, int64(len(roster.Workers())))
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		if depth, err := q.Depth(ctx); err == nil { // otherwise the two are absent, which says so
			o.ObserveInt64(jobs, int64(depth.Jobs))
			o.ObserveInt64(tasks, int64(depth.Tasks))
		}
		return nil
	}, jobs, tasks, workers, stranded, damaged)
	return errors.Join(errJobs, errTasks, errWorkers, errStranded, errDamaged, err)
}

// WatchWorker reads a worker's pools and stages at each scrape.
func (m *Metrics) WatchWorker(describe func() *api.Worker) error {
	size, errSize := m.meter.Int64ObservableGauge("provegraph.pool.size", metric.WithDescription("A pool's tokens: bytes or slots."))
	used, errUsed := m.meter.Int64ObservableGauge("provegraph.pool.used", metric.WithDescription("Those of them that are taken."))
	waiting, errWaiting := m.meter.Int64ObservableGauge("provegraph.stage.waiting", metric.WithDescription("Partitions that wait for a stage."))
	_, err := m.meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		w := describe()
		for _, p := range w.Pools {
			o.ObserveInt64(size, p.Size, label("pool", p.Name))
			o.ObserveInt64(used, p.Used, label("pool", p.Name))
		}
		for _, s := range w.Stages {
			o.ObserveInt64(waiting, int64(s.Waiting), label("stage", s.Name))
		}
		return nil
	}, size, used, waiting)
	return errors.Join(errSize, errUsed, errWaiting, err)
}
