package journal

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"os"
)

// An extent is the positions that the segments must hold. It has a file of its own beside their
// directory, so it outlives any loss of theirs. That is one frame, with last as its position and first as its data.
type extent struct{ first, last uint64 }

func (j *Journal) extentPath() string { return j.dir + ".extent" }

// readExtent returns the zero extent if there is no intact one.
func (j *Journal) readExtent() extent {
	data, _ := os.ReadFile(j.extentPath())
	if e, ok := readFrame(data); ok && len(e.Data) == 8 {
		return extent{binary.LittleEndian.Uint64(e.Data), e.Position}
	}
	return extent{}
}

// saveExtent needs to sync only before entries are deleted. At other times, an extent that
// is out of date claims too little, and so raises no false alarm.
func (j *Journal) saveExtent(sync bool) error {
	now := extent{j.writer.position + 1, j.writer.position}
	if len(j.places) > 0 {
		now.first = j.places[0].position
	}
	if now == j.writer.saved && !sync {
		return nil
	}
	file, err := os.OpenFile(j.extentPath(), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if _, err = file.Write(appendFrame(nil, now.last, &Entry{Data: binary.LittleEndian.AppendUint64(nil, now.first)})); err == nil && sync {
		err = file.Sync()
	}
	if err = cmp.Or(err, file.Close()); err == nil {
		j.writer.saved = now
	}
	return err
}

// reportGaps reports the entries that have gone without a trace. A single one is not
// among them if it is in unreadable, since its bytes have been reported.
func (j *Journal) reportGaps(want extent, unreadable map[uint64]bool) {
	next := want.first
	reach := func(position uint64) {
		if next > 0 && position > next && (position > next+1 || !unreadable[next]) {
			j.damaged(fmt.Sprintf("results-%d-to-%d", next, position-1), nil)
		}
		next = max(next, position+1)
	}
	for _, p := range j.places {
		reach(p.position)
	}
	reach(want.last + 1)
}
