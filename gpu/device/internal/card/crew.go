package card

import (
	"errors"
	"slices"

	"github.com/provegraph/provegraph/gpu/device/internal/arena"
)

// Closers free what has been made so far, in the manner of defer.
type Closers []func() error

// Close calls them all, from the last to the first.
func (c *Closers) Close() (err error) {
	for _, closer := range slices.Backward(*c) {
		err = errors.Join(err, closer())
	}
	return err
}

// Crew is what works on a card: a copier and lanes, and the one allocation that
// holds their areas and the room for everything else.
type Crew struct {
	Room   Region
	Copier *Copier
	Lanes  []*Lane
	Closers
}

// NewCrew allocates the room, a staging area, and a scratch area for each lane. The lanes' notes come out of the margin.
// Each size must be aligned. For each of the divisions, that many more lanes follow, which divide the first one's area.
func (c *Card) NewCrew(room, staging, scratch int64, lanes int, divisions ...int) (_ *Crew, err error) {
	all := lanes
	for _, parts := range divisions {
		all += parts
	}
	base, err := c.Context.Alloc(room + staging + int64(lanes)*scratch + int64(all)*notesBytes)
	if err != nil {
		return nil, err
	}
	crew := &Crew{Closers: Closers{func() error { return c.Context.Free(base) }}}
	defer func() {
		if err != nil {
			err = errors.Join(err, crew.Close())
		}
	}()
	carver := Region{Ptr: base}.Carve()
	crew.Room = carver.Region(room)
	if crew.Copier, err = c.NewCopier(carver.Region(staging)); err != nil {
		return nil, err
	}
	crew.Closers = append(crew.Closers, crew.Copier.Close)
	var areas []Region
	for range lanes {
		areas = append(areas, carver.Region(scratch))
	}
	for _, parts := range divisions {
		first := areas[0].Carve()
		for range parts {
			areas = append(areas, first.Region(scratch/int64(parts)&^(arena.Alignment-1)))
		}
	}
	for _, area := range areas {
		lane, err := c.NewLane(area, crew.Copier)
		if err != nil {
			return nil, err
		}
		lane.Notes = carver.Take(notesBytes, 1)
		crew.Lanes, crew.Closers = append(crew.Lanes, lane), append(crew.Closers, lane.Close)
	}
	return crew, nil
}
