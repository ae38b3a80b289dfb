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
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/common/expfmt"

	"github.com/provegraph/provegraph/internal/schema"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/queue"
)

const prefix = "provegraph_"

// Metrics are one process's. They change no global.
type Metrics struct {
	http.Handler // gives them to Prometheus
	registry     *prometheus.Registry

	submitted, ended, refused, gpuBusy *prometheus.CounterVec
	jobTime, stageTime                 *prometheus.HistogramVec
}

// NewMetrics starts no goroutine, so there is nothing to close.
func NewMetrics() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels)
	}
	histogram := func(name, help string, labels ...string) *prometheus.HistogramVec {
		buckets := prometheus.ExponentialBuckets(0.001, 2, 21)
		return promauto.With(registry).NewHistogramVec(prometheus.HistogramOpts{Name: prefix + name, Help: help, Buckets: buckets}, labels)
	}
	return &Metrics{
		Handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}), registry: registry,
		submitted: counter("jobs_submitted_total", "Jobs that this front end accepted.", "key"),
		ended:     counter("jobs_ended_total", "Jobs that this process ended.", "key", "state"),
		refused:   counter("requests_refused_total", "Requests that got an error.", "code"),
		gpuBusy:   counter("gpu_busy_seconds_total", "Time for which a card ran kernels.", "device"),
		jobTime:   histogram("job_duration_seconds", "From a job's submission to its end.", "key"),
		stageTime: histogram("stage_duration_seconds", "A stage's work on a partition.", "stage"),
	}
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

// Word returns a value of the API's enums in lower case, without its prefix.
func Word(value fmt.Stringer) string {
	_, word, _ := strings.Cut(value.String(), "_")
	return strings.ToLower(word)
}

// Submitted counts a job that was accepted.
func (m *Metrics) Submitted(job *api.Job) { m.submitted.WithLabelValues(job.Key).Inc() }

// Refused counts a request by the code of its error.
func (m *Metrics) Refused(code string) { m.refused.WithLabelValues(code).Inc() }

// Ended counts a job that has ended.
func (m *Metrics) Ended(job *api.Job) {
	m.ended.WithLabelValues(job.Key, Word(job.State)).Inc()
	m.jobTime.WithLabelValues(job.Key).Observe(job.Ended.AsTime().Sub(job.Submitted.AsTime()).Seconds())
}

// Worked counts the stages and kernels of a partition.
func (m *Metrics) Worked(r *Recording) {
	for _, s := range r.sorted(schema.KindStage) {
		m.stageTime.WithLabelValues(label(s.name)).Observe(s.end.Sub(s.start).Seconds())
	}
	for device, busy := range r.busy() {
		m.gpuBusy.WithLabelValues(label(device)).Add(busy.Seconds())
	}
}

// label makes a label of a name that a plug-in may have chosen.
func label(name string) string { return strings.ToValidUTF8(name, "\uFFFD") }

// A scrape is a collector that reads its values each time, and declares none beforehand.
type scrape func(chan<- prometheus.Metric)

func (scrape) Describe(chan<- *prometheus.Desc)       {}
func (s scrape) Collect(out chan<- prometheus.Metric) { s(out) }

func gauge(name, help string, value int64, labels prometheus.Labels) prometheus.Metric {
	return prometheus.MustNewConstMetric(prometheus.NewDesc(prefix+name, help, nil, labels), prometheus.GaugeValue, float64(value))
}

// WatchQueue reads the queue's depth and counts the workers at each scrape.
func (m *Metrics) WatchQueue(q *queue.Queue, roster *queue.Roster, countStranded func() int64) {
	damaged := prometheus.CounterOpts{Name: prefix + "store_damaged_total", Help: "Stored jobs and stretches of results that could not be read."}
	promauto.With(m.registry).NewCounterFunc(damaged, func() float64 { return float64(q.Damaged()) })
	m.registry.MustRegister(scrape(func(out chan<- prometheus.Metric) {
		out <- gauge("queue_stranded", "Queued jobs whose files no worker has.", countStranded(), nil)
		out <- gauge("workers", "Workers that are alive.", int64(len(roster.Workers())), nil)
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		if depth, err := q.Depth(ctx); err == nil { // otherwise the two are absent, which says so
			out <- gauge("queue_jobs", "Jobs that are queued or running.", int64(depth.Jobs), nil)
			out <- gauge("queue_partitions", "Partitions that are queued or running.", int64(depth.Tasks), nil)
		}
	}))
}

// WatchWorker reads a worker's pools and stages at each scrape.
func (m *Metrics) WatchWorker(describe func() *api.Worker) {
	m.registry.MustRegister(scrape(func(out chan<- prometheus.Metric) {
		w := describe()
		for _, p := range w.Pools {
			out <- gauge("pool_size", "A pool's tokens: bytes or slots.", p.Size, prometheus.Labels{"pool": p.Name})
			out <- gauge("pool_used", "Those of them that are taken.", p.Used, prometheus.Labels{"pool": p.Name})
		}
		for _, s := range w.Stages {
			out <- gauge("stage_waiting", "Partitions that wait for a stage.", int64(s.Waiting), prometheus.Labels{"stage": label(s.Name)})
		}
	}))
}
