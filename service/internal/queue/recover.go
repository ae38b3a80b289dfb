package queue

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/internal/journal"
)

// Recover takes up the jobs of an embedded queue's last run. It must come before
// any other use.
func (q *Queue) Recover(ctx context.Context) error {
	_, err := os.Stat(q.link.running)
	stoppedCleanly := errors.Is(err, fs.ErrNotExist)
	_ = os.WriteFile(q.link.running, nil, 0o600) // if it cannot be made, a crash passes for a clean stop

	records, err := q.readCommitted(ctx)
	if err != nil {
		return err
	}
	progress, err := subjects(ctx, q.progress, progressSubject+"*.0")
	if err != nil {
		return err
	}
	slices.SortFunc(records, func(x, y *Record) int { return x.time().Compare(y.time()) })
	for _, r := range records {
		data, err := proto.Marshal(r)
		if err != nil {
			return err
		}
		if created, err := q.enqueue(ctx, r, data, !stoppedCleanly || progress[progressSubjectOf(r.Job.Id, 0)] > 0); err != nil {
			return err
		} else if !created { // it is a repeated request
			_ = q.Inputs.Remove(ctx, r.Upload, r.uploaded())
		}
	}
	if _, err = q.sweep(ctx, true, stoppedCleanly); errors.Is(err, ErrFull) {
		return nil // the results that are stored can still be fetched
	}
	return err
}

// readCommitted returns the intact records on the disk, and removes the others.
func (q *Queue) readCommitted(ctx context.Context) (records []*Record, _ error) {
	f := q.link.files
	err := f.spool.Read(func(slot *journal.Slot, data []byte, intact bool) {
		if r := q.admit(ctx, slot.Name(), data, intact); r != nil {
			records = append(records, r)
			f.note(r, slot)
		} else {
			_ = f.spool.Erase(slot) // or the next start meets it again
		}
	})
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(f.dir)
	for _, entry := range entries {
		upload, isRecord := strings.CutSuffix(entry.Name(), recordExtension)
		if !isRecord {
			continue
		}
		data, err := os.ReadFile(filepath.Join(f.dir, entry.Name()))
		if inputfile.IsShortage(err) || errors.Is(err, fs.ErrPermission) {
			return nil, err
		}
		if r := q.admit(ctx, entry.Name(), data, true); r != nil {
			records = append(records, r)
		} else {
			_ = f.Remove(ctx, upload, 0)
		}
	}
	return records, err
}

// storedID finds a job's id in what is left of its record, where it follows its tag and its length.
var storedID = regexp.MustCompile(`\n ([0-9a-f]{32})`)

// admit returns a stored record. If that or an input is damaged it returns nil, and fails the job if it can
// tell which that is. It sets only the id aside, since the record may hold an input. A sweep removes other inputs.
func (q *Queue) admit(ctx context.Context, name string, data []byte, intact bool) *Record {
	r := new(Record)
	if decode(name, data, r) == nil && intact && !r.Ended() && q.link.files.hasInputs(r) {
		return r
	}
	id := storedID.FindSubmatch(data)
	if id == nil {
		q.link.damage.keep(name, []byte{})
		return nil
	}
	q.link.damage.keep(name, id[1])
	job := &api.Job{Id: string(id[1]), Key: strings.ToValidUTF8(r.Job.GetKey(), "?"), Priority: api.Priority_PRIORITY_NORMAL, Submitted: timestamppb.Now()}
	left := &Record{Format: format, Job: job, Upload: NewUpload(), Content: r.Content, InputsDigest: r.InputsDigest, Guest: strings.ToValidUTF8(r.Guest, "?")}
	if _, err := q.End(ctx, left, Failure(api.Reason_REASON_DAMAGED, "the stored job was damaged: submit it again")); err != nil {
		q.link.log.Warn("cannot end a damaged job", "job", job.Id, "error", err)
	}
	return nil
}

func (f *files) hasInputs(r *Record) bool {
	for partition, size := range r.Sizes[:r.uploaded()] {
		if info, err := os.Stat(f.path(r.Upload, partition)); err != nil || info.Size() != size {
			return false
		}
	}
	return true
}
