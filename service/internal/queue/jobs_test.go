package queue

import (
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sourcegraph/conc"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/provegraph/provegraph/service/api"
)

func queueWithAJob(t *testing.T) (*Queue, *Record) {
	link, err := Embed(t.TempDir(), 0, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	t.Cleanup(link.Close)
	q, err := Open(t.Context(), link, &Settings{KeepResults: time.Hour})
	require.NoError(t, err)
	r := &Record{Upload: NewUpload(), Sizes: []int64{1}, Job: &api.Job{
		Id: NewID(""), KeyDigest: "00", Partitions: 1, Priority: api.Priority_PRIORITY_NORMAL, Submitted: timestamppb.Now(),
	}}
	_, err = q.Inputs.Put(t.Context(), r.Upload, 0, 1, strings.NewReader("w"))
	require.NoError(t, err)
	r, err = q.Add(t.Context(), r, true)
	require.NoError(t, err)
	return q, r
}

func assertNothingIsLeft(t *testing.T, q *Queue) {
	t.Helper()
	depth, err := q.Depth(t.Context())
	require.NoError(t, err)
	assert.Equal(t, Depth{Results: 1}, depth)
	inputs, err := q.Inputs.List(t.Context())
	require.NoError(t, err)
	assert.Empty(t, inputs)
}

// OnEnd is called when the result is stored and the job is not yet removed, which is also where a crash may leave it.
func TestAJobWithAResultIsNotUnfinished(t *testing.T) {
	for name, check := range map[string]func(*testing.T, *Queue, string){
		"in a list": func(t *testing.T, q *Queue, _ string) {
			ended, _, err := q.Results(t.Context(), "", 5)
			require.NoError(t, err)
			assert.Len(t, ended, 1)
			unfinished, _, err := q.Unfinished(t.Context(), "", 5)
			require.NoError(t, err)
			assert.Empty(t, unfinished)
		},
		"once a client has got it": func(t *testing.T, q *Queue, id string) {
			r, err := q.Get(t.Context(), id)
			require.NoError(t, err)
			assert.True(t, r.Ended())
			assertNothingIsLeft(t, q)
		},
	} {
		t.Run(name, func(t *testing.T) {
			q, r := queueWithAJob(t)
			checked := false
			q.OnEnd = func(job *api.Job) { check(t, q, job.Id); checked = true }
			_, err := q.End(t.Context(), r, &api.Job{State: api.State_STATE_CANCELLED})
			require.NoError(t, err)
			assert.True(t, checked)
		})
	}
}

func TestAnAwaitedJobIsNotUnfinished(t *testing.T) {
	q, r := queueWithAJob(t)
	awaited := make(chan struct{})
	q.OnEnd = func(*api.Job) {
		select {
		case <-awaited:
		case <-time.After(200 * time.Millisecond): // time for Await to return too soon
		}
	}
	ending := time.AfterFunc(100*time.Millisecond, func() { _, _ = q.End(t.Context(), r, &api.Job{State: api.State_STATE_CANCELLED}) })
	defer ending.Stop()
	defer close(awaited)
	result, err := q.Await(t.Context(), r.Job.Id, nil)
	require.NoError(t, err)
	assert.True(t, result.Ended())
	assertNothingIsLeft(t, q)
}

func pull(t *testing.T, q *Queue, r *Record) (task *Task) {
	tap, err := q.Tap(t.Context(), q.laneOf(r), time.Minute)
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		tasks, _ := tap.Pull(2)
		if len(tasks) == 1 {
			task = tasks[0]
		}
		return task != nil
	}, time.Minute, 10*time.Millisecond)
	return task
}

func TestAJobWithoutAResultIsNeverAcknowledged(t *testing.T) {
	q, r := queueWithAJob(t)
	pull(t, q, r).Done()
	again := pull(t, q, r)
	assert.True(t, again.Again)
	require.NoError(t, again.Finish(t.Context(), r, new(api.Proof)))
	assertNothingIsLeft(t, q)
}

func TestAnIDIsTakenInEveryLaneAndAfterItsJobHasEnded(t *testing.T) {
	q, first := queueWithAJob(t)
	repeat := func() {
		r := proto.CloneOf(first)
		r.Upload, r.Input, r.InputsDigest, r.Job.Priority = NewUpload(), []byte("x"), []byte{1}, api.Priority_PRIORITY_LOW
		stored, err := q.Add(t.Context(), r, false)
		require.NoError(t, err)
		assert.Equal(t, first.Upload, stored.Upload)
	}
	repeat()
	require.NoError(t, pull(t, q, first).Finish(t.Context(), first, new(api.Proof)))
	repeat()
	assertNothingIsLeft(t, q)
}

func TestJobsThatArriveTogetherAreProvedInTurn(t *testing.T) {
	const jobs, partitions = 4, 50
	q, model := queueWithAJob(t)
	model.Job.Partitions, model.Sizes = partitions, slices.Repeat([]int64{1}, partitions)
	var adding conc.WaitGroup
	for range jobs {
		r := proto.CloneOf(model)
		r.Upload, r.Job.Id = NewUpload(), NewID("")
		for partition := range partitions {
			_, err := q.Inputs.Put(t.Context(), r.Upload, partition, 1, strings.NewReader("w"))
			require.NoError(t, err)
		}
		adding.Go(func() {
			_, err := q.Add(t.Context(), r, true)
			assert.NoError(t, err)
		})
	}
	adding.Wait()

	tap, err := q.Tap(t.Context(), q.laneOf(model), time.Minute)
	require.NoError(t, err)
	tasks, err := tap.Pull(jobs * partitions)
	require.NoError(t, err)
	require.Len(t, tasks, jobs*partitions)
	assert.Len(t, slices.CompactFunc(tasks, func(a, b *Task) bool { return a.JobID == b.JobID }), jobs)
}
