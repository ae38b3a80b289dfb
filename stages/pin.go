package stages

import (
	"context"

	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/stage"
)

type pinOptions struct {
	InPlace bool `option:"in-place" doc:"register a caller's memory, instead of copying it through the pinned ring"`
}

// Pin returns the stage that page-locks an assignment, so that its upload runs
// at the speed of the bus. A pooled buffer stays pinned from one use to the
// next, so in the steady state there is nothing to do. inPlace is the option in-place.
func Pin(inPlace bool) stage.Stage[Assignment, Assignment] {
	bytes := func(p Partition) int64 {
		if !p.Key.Backend().OnCard() || !inPlace && pooledBytes(p) == 0 {
			return 0
		}
		return assignmentBytes(p) - hostWitnessBytes(p) // the upload answers for that
	}
	return inTurn[Assignment, Assignment]{func(_ context.Context, _ stage.Item, a Assignment) (Assignment, error) {
		for _, v := range []*device.HostVector{a.Witness, a.Packed, a.A, a.B} {
			if v == nil {
				continue
			}
			if err := v.Pin(inPlace); err != nil {
				return a, err
			}
		}
		return a, nil
	}, []stage.Need{need(stage.PinnedMemory, bytes).Kept()}}
}
