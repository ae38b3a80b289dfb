package pieces

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/provegraph/provegraph/curve"
	"github.com/provegraph/provegraph/gpu/device"
	"github.com/provegraph/provegraph/internal/arith"
	"github.com/provegraph/provegraph/internal/circom"
)

// What one point of G1 costs, roughly, in each kind of work.
const (
	moveCost     = 1
	weighCost    = 15
	MultiplyCost = 60
)

// A Piece is the work on a range of points. Its methods add steps, which later run in their stages in the order of the calls.
type Piece struct {
	// Waits holds the piece back until all before it have finished.
	Waits bool

	name                string
	plan                *Plan
	cost                int64
	read, write, finish []func() error
	compute             []func(context.Context, *device.Slot) error
}

// Add adds a piece, which has that name in spans.
func (p *Plan) Add(name string) *Piece {
	piece := &Piece{name: name, plan: p, cost: 1}
	p.pieces = append(p.pieces, piece)
	return piece
}

// Move adds a piece that only moves about as many bytes as [Plan.Most] points have.
func (p *Plan) Move(name string, step func() error) {
	piece := p.Add(name)
	piece.cost += int64(2 * moveCost * p.Most)
	piece.Write(step)
}

// Cover adds the pieces that cover a list, and gives each with its part.
func (p *Plan) Cover(l circom.List) iter.Seq2[*Piece, circom.List] {
	return func(yield func(*Piece, circom.List) bool) {
		for lo := 0; lo < l.Len() && yield(p.Add(l.Name), l.Slice(lo, min(lo+p.Most, l.Len()))); {
			lo += p.Most
		}
	}
}

// Resident implements [device.Input].
func (p *Piece) Resident() *device.Resident { return p.plan.resident }

func (p *Piece) hostBytes() int64 { return int64(p.plan.Most) * pointBytes }

// Read adds a step to the first stage.
func (p *Piece) Read(step func() error) { p.read = append(p.read, step) }

// Compute adds a step on the device.
func (p *Piece) Compute(step func(context.Context, *device.Slot) error) {
	p.compute = append(p.compute, step)
}

// Write adds a step to the last stage.
func (p *Piece) Write(step func() error) { p.write = append(p.write, step) }

// Finish adds a step that runs after the graph, one piece at a time and in the plan's order.
func (p *Piece) Finish(step func() error) { p.finish = append(p.finish, step) }

// Points are a piece's points for a part of a list. They have data from the step that fills them.
type Points struct {
	curve.Points
	Of    circom.List
	piece *Piece
}

// For returns points for a step to fill.
func (p *Piece) For(l circom.List) *Points {
	return &Points{curve.Points{Curve: l.Curve, Group: l.Group}, l, p}
}

// Costs adds to the piece's cost, which progress is counted in.
func (p *Points) Costs(each int) { p.piece.cost += int64(each * p.Of.Len() * (2*int(p.Group) - 1)) }

// Load reads a list.
func (p *Piece) Load(l circom.List) *Points {
	points := p.For(l)
	points.Costs(moveCost)
	p.Read(func() (err error) {
		points.Points, err = l.Load()
		return err
	})
	return points
}

// ErrFault is the cause when a result is wrong and its inputs are not.
var ErrFault = errors.New("the result failed its check, so the device, the memory or the disk is faulty")

// Store writes the points to a list. It checks that they are on their curve, since a sum takes any point with y = 0 for infinity.
func (p *Points) Store(l circom.List) {
	p.Costs(moveCost)
	p.piece.Write(func() error {
		if !p.lists().OnCurve(p.Data) {
			return fmt.Errorf("%w (%s has a point off the curve)", ErrFault, l.Name)
		}
		return l.Write(0, p.Data)
	})
}

// ErrInvalid is wrapped by the errors of [Invalid].
var ErrInvalid = errors.New("invalid")

// Invalid returns the error for a fault in a file.
func Invalid(path, format string, args ...any) error {
	return fmt.Errorf("%s is %w: %s", path, ErrInvalid, fmt.Sprintf(format, args...))
}

// Expect fails unless a list has the points. why says where they are from.
func (p *Points) Expect(l circom.List, why string) {
	p.piece.Write(func() error {
		given, err := l.Load()
		if err != nil || bytes.Equal(given.Data, p.Data) {
			return err
		}
		i := 0
		for given.At(i) == p.At(i) {
			i++
		}
		return Invalid(l.File.Name(), "%s: point %d %s", l.Name, l.First+i, why)
	})
}

func (p *Points) lists() arith.Lists { return arith.ID(p.Curve).Lists(int(p.Group)) }

// blame returns the error for the first point that is not in its group.
func (p *Points) blame() error {
	if err := arith.TryParallel(p.Len(), 64, func(lo, hi int) error {
		for i := lo; i < hi; i++ {
			if err := p.At(i).Validate(); err != nil {
				return Invalid(p.Of.File.Name(), "%s: point %d: %v", p.Of.Name, p.Of.First+i, err)
			}
		}
		return nil
	}); err != nil {
		return err
	}
	return errors.New("the device refused points that are in their group, so it is faulty")
}

// OnCurve fails unless the points that were read are on their curve.
func (p *Points) OnCurve() *Points {
	p.piece.Read(func() error {
		if !p.lists().OnCurve(p.Data) {
			return p.blame()
		}
		return nil
	})
	return p
}

// InGroup fails unless the points that were read are in their group.
func (p *Points) InGroup() *Points {
	if p.lists().Cofactor().BitLen() == 1 {
		return p.OnCurve()
	}
	p.Costs(weighCost)
	p.piece.Compute(func(ctx context.Context, slot *device.Slot) error {
		if in, err := slot.InGroup(ctx, p.Points); in || err != nil {
			return err
		}
		return p.blame()
	})
	return p
}

// Weights are plain scalars that a piece makes in its first stage.
type Weights struct{ Values []curve.Scalar }

// Weights has fill make a scalar for each of the points.
func (p *Points) Weights(fill func(dst []curve.Scalar)) *Weights {
	w := new(Weights)
	p.piece.Read(func() error {
		w.Values = make([]curve.Scalar, p.Of.Len())
		fill(w.Values)
		return nil
	})
	return w
}

// Shorten makes the negatives of small weights as quick to sum as those. It changes the points and the weights.
func (p *Points) Shorten(w *Weights) {
	p.piece.Read(func() error {
		p.lists().Shorten(p.Data, w.Values)
		return nil
	})
}

// Weigh adds the points times their weights to a sum.
func (p *Points) Weigh(w *Weights, sum *curve.Point) {
	var part curve.Point
	p.Costs(weighCost)
	p.piece.Compute(func(ctx context.Context, slot *device.Slot) error {
		v, err := slot.Upload(ctx, weights, slot.Borrow(w.Values), device.UploadOptions{})
		if err == nil {
			part, err = slot.MSMOver(ctx, p.Points, v)
		}
		return err
	})
	p.piece.Finish(func() error {
		*sum = sum.Add(part)
		return nil
	})
}

// Hash writes the points to a hash, in the form that encode gives.
func (p *Points) Hash(to io.Writer, encode func(curve.Points) []byte) {
	var encoded []byte
	p.Costs(moveCost)
	p.piece.Write(func() error {
		encoded = encode(p.Points)
		return nil
	})
	p.piece.Finish(func() error {
		_, err := to.Write(encoded)
		return err
	})
}
