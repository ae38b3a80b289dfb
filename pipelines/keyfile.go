package pipelines

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/provegraph/provegraph/gpu"
	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/blame"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/internal/logsource"
	"github.com/provegraph/provegraph/stages"
)

// keyFile is a [groth16.ProvingKey.Backing] whose contents others can change.
type keyFile interface {
	Path() string
	Changed() bool
}

// keyPath returns the path of the key's file, if it has one.
func keyPath(key *groth16.ProvingKey) string {
	if file, ok := key.Backing.(keyFile); ok {
		return file.Path()
	}
	return ""
}

// blameKeyFile returns the error of a key whose file has changed since it was
// opened, which explains a failure better than what followed from it. It returns
// err for any other key.
func blameKeyFile(key *groth16.ProvingKey, err error) error {
	file, ok := key.Backing.(keyFile)
	if !ok || !file.Changed() {
		return err
	}
	if other, ok := errors.AsType[*groth16.InputError](err); ok && other.Path != "" && other.Path != file.Path() {
		return err
	}
	return &groth16.InputError{Path: file.Path(), Err: inputfile.ErrChanged}
}

// vouch passes on the outcome of a job. A proof that has been verified is right
// whatever has become of the key's file; any other is not trusted after a change.
func vouch(key *gpu.Key, results []stages.Result, err error) ([]stages.Result, error) {
	if err != nil || slices.ContainsFunc(results, func(r stages.Result) bool { return !r.Verified }) {
		if err := blameKeyFile(key.Groth16(), err); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// checkPoints reads all of a key's points, and fails if one is off the curve.
func checkPoints(ctx context.Context, key *groth16.ProvingKey) error {
	const piece = 1 << 14
	for _, q := range append(gpu.WitnessQueries(), gpu.H) {
		source, group := q.Of(key).Points, arith.ID(key.Curve).Group(int(q.Group()))
		if _, computed := source.(logsource.Source); computed {
			continue
		}
		if err := arith.TryParallel(source.Len(), piece, func(lo, hi int) error {
			buffer := make([]byte, min(hi-lo, piece)*group.PointSize())
			for ; lo < hi; lo += piece {
				points := buffer[:min(hi-lo, piece)*group.PointSize()]
				if err := cmp.Or(context.Cause(ctx), inputfile.Guard(func() error { return source.ReadPoints(points, lo) })); err != nil {
					return err
				}
				if !group.OnCurve(points) {
					return &groth16.InputError{Err: blame.ErrDamagedKey}
				}
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}
