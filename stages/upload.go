package stages

import (
	"context"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/stage"
)

type uploadOptions struct {
	Pageable bool `option:"pageable" doc:"leave memory that is not pinned to the driver, instead of copying it through the pinned ring"`
}

// PrestageUpload returns the stage that gives a partition its workspace and
// copies it there, on a copy stream, while another partition computes. pageable is the option of that name.
func PrestageUpload(pageable bool) stage.Stage[Assignment, Uploaded] {
	run := func(ctx context.Context, item stage.Item, a Assignment) (Uploaded, error) {
		workspace, err := gpu.WorkspaceOf(item)
		if err != nil {
			return Uploaded{}, err
		}
		_, err = workspace.Upload(ctx, item, gpu.Upload{Witness: a.Witness, Packed: a.Packed, A: a.A, B: a.B, Direct: pageable})
		a.Packed.Free()
		a.A.Free()
		a.B.Free()
		return Uploaded(workspace.Uploaded()), err
	}
	return inTurn[Assignment, Uploaded]{run, UploadNeeds()}
}

// UploadNeeds returns the needs of a stage that calls [gpu.Workspace.Upload].
func UploadNeeds() []stage.Need {
	return workspaceNeeds(func(p Partition) int64 { return p.Resident().HostBytes() })
}

// PrepareNeeds returns the needs of a stage that calls [gpu.Workspace.Prepare]. To
// launch kernels it also needs one token of [stage.GPU].
func PrepareNeeds() []stage.Need { return workspaceNeeds(preparedBytes) }

// preparedBytes is the host memory of a workspace that holds its own witness.
func preparedBytes(p Partition) int64 {
	if p.Key.Backend().OnCard() {
		return hostWitnessBytes(p)
	}
	return p.Resident().HostBytes() + device.VectorBytes(p.Key.Groth16().Variables)
}

func workspaceNeeds(hostBytes func(Partition) int64) []stage.Need {
	return []stage.Need{
		need(stage.HostMemory, hostBytes).Kept(),
		need(stage.PinnedMemory, hostWitnessBytes).Kept(),
		need(stage.VRAM, func(p Partition) int64 { return p.Resident().VRAMBytes() }).Kept(),
	}
}

// hostWitnessBytes is the memory of a witness that does not fit on the card. It
// must be pinned, whoever owns it and whether or not the graph has a pin stage.
func hostWitnessBytes(p Partition) int64 {
	if p.Resident().Stats().PinnedVectors == 0 {
		return 0
	}
	return device.VectorBytes(p.Key.Groth16().Variables)
}
