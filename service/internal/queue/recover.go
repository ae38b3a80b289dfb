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
)

// Recover takes up the jobs of an embedded queue's last run. It must come before
// any other use.
func (q *Queue) Recover(ctx context.Context) error {
	_, err := os.Stat(q.link.running)
	q.stoppedCleanly = errors.Is(err, fs.ErrNotExist)
	_ = os.WriteFile(q.link.running, nil, 0o600) // if it cannot be made, a crash passes for a clean stop

	entries, err := os.ReadDir(q.link.files.dir)
	if err != nil {
		return err
	}
	var records []*Record
	for _, entry := range entries {
		if upload, ok := strings.CutSuffix(entry.Name(), recordExtension); ok {
			r, err := q.readCommitted(ctx, upload)
			if err != nil {
				return err
			} else if r != nil {
				records = append(records, r)
			}
		}
	}
	slices.SortFunc(records, func(x, y *Record) int { return x.Job.Submitted.AsTime().Compare(y.Job.Submitted.AsTime()) })
	for _, r := range records {
		data, err := proto.Marshal(r)
		if err != nil {
			return err
		}
		if _, err := q.create(ctx, jobSubject+r.Job.Id, data); err != nil {
			return err
		}
	}
	if _, err = q.sweep(ctx, true); errors.Is(err, ErrFull) {
		return nil // the results that are stored can still be fetched
	}
	return err
}

// storedID finds a job's id in what is left of its record, where it follows its tag and its length.
var storedID = regexp.MustCompile(`\n ([0-9a-f]{32})`)

// readCommitted returns an upload's record. If that or an input is damaged it returns nil, sets the
// record aside, and fails the job if it can tell which that is.
func (q *Queue) readCommitted(ctx context.Context, upload string) (*Record, error) {
	f, name := q.link.files, upload+recordExtension
	data, err := os.ReadFile(filepath.Join(f.dir, name))
	if inputfile.IsShortage(err) || errors.Is(err, fs.ErrPermission) {
		return nil, err
	}
	r := new(Record)
	if decode(name, data, r) == nil && r.Upload == upload && !r.Ended() && f.hasInputs(r) {
		return r, nil
	}
	q.link.damage.keep(name, data)
	if id := storedID.FindSubmatch(data); id != nil {
		job := &api.Job{Id: string(id[1]), Key: strings.ToValidUTF8(r.Job.GetKey(), "?"), Priority: api.Priority_PRIORITY_NORMAL, Submitted: timestamppb.New(uploadStart(upload))}
		ending := Failure(api.Reason_REASON_DAMAGED, "the stored job was damaged: submit it again")
		left := &Record{Format: format, Job: job, Upload: upload, Content: r.Content, InputsDigest: r.InputsDigest, Guest: strings.ToValidUTF8(r.Guest, "?")}
		if _, err := q.End(ctx, left, ending); err != nil {
			q.link.log.Warn("cannot end a damaged job", "job", job.Id, "error", err)
		}
	}
	_ = f.Remove(ctx, upload, 0) // or the next start meets it again; a sweep removes its inputs
	return nil, nil
}

func (f *files) hasInputs(r *Record) bool {
	for partition, size := range r.Sizes {
		if info, err := os.Stat(f.path(r.Upload, partition)); err != nil || info.Size() != size {
			return false
		}
	}
	return true
}
