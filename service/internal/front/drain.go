package front

import (
	"context"
	"errors"

	"connectrpc.com/connect"

	"github.com/provegraph/provegraph/service/api"
)

var errDraining = connect.NewError(connect.CodeUnavailable, errors.New("the service is stopping"))

// Refuse turns away new jobs of a priority, and of any lower one.
func (f *Front) Refuse(priority api.Priority) { f.refused.Store(int32(priority)) }

func (f *Front) refuses(priority api.Priority) bool {
	return max(priority, api.Priority_PRIORITY_LOW) <= api.Priority(f.refused.Load())
}

// holdDrain makes the front end busy until the call that ctx belongs to has been answered.
func (f *Front) holdDrain(ctx context.Context) {
	f.urgent.Add(1)
	context.AfterFunc(ctx, func() { f.urgent.Add(-1) })
}

// Busy reports whether a call is submitting or awaiting an urgent job.
func (f *Front) Busy() bool { return f.urgent.Load() > 0 }

// Release answers the calls that wait for a job, and those that come later, at once.
func (f *Front) Release() { f.release() }
