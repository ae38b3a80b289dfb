//go:build linux

package service_test

import (
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"

	"github.com/provegraph/provegraph/service"
	"github.com/provegraph/provegraph/service/api"
)

// drain begins a shutdown, and gives its result.
func (r *rig) drain() <-chan error {
	stopped := make(chan error, 1)
	go func() { stopped <- r.service.Shutdown(r.t.Context()) }()
	eventually(r.t, "the drain to begin", func() bool { return r.status().Draining })
	return stopped
}

func urgently() *api.SubmitRequest {
	return &api.SubmitRequest{Key: product, Priority: api.Priority_PRIORITY_URGENT}
}

func TestADrainTakesUrgentJobsUntilItEnds(t *testing.T) {
	g := newGate()
	r := start(t, service.Options{Config: g.config(), Slots: 1})
	running := r.submit(to(product), doubling(1))
	g.awaitHolding(t, 1)
	queued := r.submit(to(product), doubling(2))
	stopped := r.drain()
	_, err := r.Submit(t.Context(), to(product), doubling(3))
	assertCode(t, err, connect.CodeUnavailable, "stopping")
	first := r.submit(urgently(), doubling(4))
	g.awaitHolding(t, 2)

	// Only urgent work is left, and more of it comes than can run at once.
	must(r.API().Cancel(t.Context(), &api.JobRequest{Id: running}))(t)
	g.awaitHolding(t, 1)
	second := r.submit(urgently(), doubling(5), doubling(6), doubling(7))
	g.open()
	assert.NoError(t, <-stopped)
	assert.EqualValues(t, 4, g.passed.Load())

	r.options.Config = newGate().config() // so it proves nothing more
	r = start(t, r.options)
	assertDoubles(t, r.job(first), 4)
	assertDoubles(t, r.job(second), 5, 6, 7)
	assert.Equal(t, []string{queued}, r.list(false, 0))
}

func TestADrainingFrontEndAnswersItsUrgentCalls(t *testing.T) {
	g, queue := newGate(), startNATS(t, "")
	front := start(t, service.Options{NATS: queue, NoWorker: true, Keys: keyDir(t)})
	start(t, service.Options{NATS: queue, NoFrontEnd: true, Config: g.config()})
	request, answers := urgently(), make(chan *api.Job, 1)
	request.Inputs = []*api.Input{{Content: &api.Input_Data{Data: wtns(2, 4, 8)}}}
	go func() {
		response, err := front.API().Prove(t.Context(), request)
		assert.NoError(t, err)
		answers <- response.GetJob()
	}()
	g.awaitHolding(t, 1)
	stopped := front.drain()
	assert.Never(t, func() bool { return len(answers)+len(stopped) > 0 }, 200*time.Millisecond, 10*time.Millisecond)
	g.open()
	assertDoubles(t, <-answers, 4)
	assert.NoError(t, <-stopped)
}
