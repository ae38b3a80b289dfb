package plonk

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/stage"
)

// need sizes a resource from the item's job, and refuses one that is not complete.
func need(r stage.Resource, amount func(Job) int64) stage.Need {
	return stage.Need{Resource: r, Keep: true, Input: reflect.TypeFor[Job](), Amount: func(item stage.Item) (int64, error) {
		j, err := stage.InputOf[Job](item)
		switch {
		case err != nil:
			return 0, err
		case j.Key == nil || j.Solver == nil || j.Verify == nil || j.ChallengeHash == nil || j.FoldingHash == nil || j.CommitmentHash == nil:
			return 0, errors.New("a job needs a key, a solver, a verifier and three hashes")
		case len(j.Public) != j.Key.circuit.Public || len(j.Blinding.Commitments) != len(j.Key.circuit.Commitments):
			return 0, errors.New("the job's public values or its blinding are for another circuit")
		}
		return amount(j), nil
	}}
}

// workingBytes is what the solver and its commitments use only while it runs.
func (j Job) workingBytes() int64 { return j.Solver.WorkingBytes() + j.Key.bases.HostBytes(false) }

func solveStage() stage.Stage[Job, Assignment] {
	return stage.Func(solve, need(stage.HostMemory, func(j Job) int64 { return device.VectorBytes(1+j.Key.circuit.Wires) + j.workingBytes() }))
}

var errCommitments = &groth16.InputError{Err: errors.New("the constraint system is damaged: its commitments and their hints disagree")}

// solve finds the wires. A commitment is made on the way, since later wires depend on its hash.
//
//	[π] = Σ valueᵢ·Lagrange(rowᵢ) + two random multiples
func solve(ctx context.Context, item stage.Item, j Job) (a Assignment, err error) {
	c := j.Key.circuit
	if a.Wires, err = j.Resident().Backend().NewVector(item, 1+c.Wires); err != nil {
		return a, err
	}
	// A job that has the card already would wait for ever for it.
	onHost := item.Lease(stage.VRAM).Amount() > 0 || item.Lease(stage.GPU).Amount() > 0
	made := make([]curve.Point, len(c.Commitments))
	err = j.Solver.Solve(ctx, a.Wires.Values, func(i int, values []scalar) (scalar, error) {
		if i < 0 || i >= len(made) || len(values) != len(c.Commitments[i].Rows) {
			return scalar{}, errCommitments
		}
		sums, err := j.Key.bases.Multiply(ctx, i, values, item.Priority(), onHost)
		if err != nil {
			return scalar{}, err
		}
		masks, points := j.Blinding.Commitments[i], j.Key.masks[i]
		made[i] = plus(sums[0], multiple{masks[0], points[0]}, multiple{masks[1], points[1]})
		return j.hashOf(made[i])
	})
	if err != nil {
		return a, err
	}
	if slices.Contains(made, curve.Point{}) {
		return a, errCommitments
	}
	a.Proof.Commitments = made
	return a, item.Lease(stage.HostMemory).Return(j.workingBytes())
}

func uploadStage() stage.Stage[Assignment, Uploaded] {
	return stage.Func(upload,
		need(stage.HostMemory, func(j Job) int64 { return j.Resident().HostBytes() }),
		need(stage.VRAM, func(j Job) int64 { return j.Resident().VRAMBytes() }))
}

// upload gives the job its workspace, and copies the wires there while another job computes.
func upload(ctx context.Context, item stage.Item, a Assignment) (Uploaded, error) {
	w, err := device.WorkspaceOf(item)
	if err != nil {
		return Uploaded{}, err
	}
	defer a.Wires.Free()
	all, err := w.Upload(ctx, wires, a.Wires, device.UploadOptions{})
	if err != nil {
		return Uploaded{}, err
	}
	return Uploaded{all.Slice(min(1, len(a.Wires.Values)), len(a.Wires.Values)), a.Proof}, nil
}
