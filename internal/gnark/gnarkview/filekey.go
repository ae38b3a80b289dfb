package gnarkview

import (
	"context"
	"errors"

	gnark "github.com/consensys/gnark/backend/groth16"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/binfile"
)

// A FileKey is a key whose lists of points lie in a mapped file, which is the backing of its Points.
// It passes for one of gnark's keys only so that it can be given to package gnark, which knows it.
type FileKey struct {
	gnark.ProvingKey
	Key Key
}

// Close unmaps the file.
func (k *FileKey) Close() error { return k.Key.Points.Close() }

// An Accelerator returns a quicker source of the same points, as a device's backend does.
type Accelerator func(curve.Curve, curve.Group, curve.PointSource) curve.PointSource

// OnCPU is the [Accelerator] without a card.
func OnCPU(_ curve.Curve, _ curve.Group, source curve.PointSource) curve.PointSource { return source }

// ReadBases returns the key with its bases as [curve.Points] of its own, if they are in a file. Like
// gnark's reader, it checks that those of an encoded key are in their group.
func (k Key) ReadBases(accelerate Accelerator) (_ Key, err error) {
	if k.Points.Backing == nil {
		return k, nil
	}
	read := func(source curve.PointSource) (points curve.Points) {
		if err == nil {
			points, err = binfile.ReadAll(k.Curve, curve.G1, accelerate(k.Curve, curve.G1, source))
		}
		lists := arith.ID(k.Curve).Lists(int(curve.G1))
		if list, encoded := source.(binfile.Encoded); encoded && err == nil && (!lists.OnCurve(points.Data) || !lists.InGroup(points.Data)) {
			err = binfile.Blame(list.Path(), errors.New("it is damaged: a commitment's basis has a point outside its group"))
		}
		return points
	}
	bases := make([]Basis, len(k.Bases))
	for i, b := range k.Bases {
		bases[i] = Basis{read(b.Commit), read(b.Knowledge)}
	}
	k.Bases = bases
	return k, err
}

// ReadList replaces a list that is encoded in a file by its points, for a caller that will read it often.
func (k Key) ReadList(accelerate Accelerator, g curve.Group, source *curve.PointSource) (err error) {
	if _, encoded := (*source).(binfile.Encoded); encoded {
		*source, err = binfile.ReadAll(k.Curve, g, accelerate(k.Curve, g, *source))
	}
	return err
}

// CheckList converts a list that is encoded in a file, only to refuse an invalid point.
func (k Key) CheckList(ctx context.Context, accelerate Accelerator, g curve.Group, source curve.PointSource) error {
	if _, encoded := source.(binfile.Encoded); !encoded {
		return nil
	}
	return binfile.EachBatch(accelerate(k.Curve, g, source), k.Curve.PointSize(g), 1<<19, func([]byte) error { return context.Cause(ctx) })
}
