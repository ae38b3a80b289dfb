package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/provegraph/provegraph/service/api"
)

// describeJob returns the rows that say what a job is, and what each of its steps took.
func describeJob(job *api.Job, now *timestamppb.Timestamp) []string {
	round := func(d time.Duration) time.Duration { return d.Round(10 * time.Microsecond) }
	rows := []string{"Id\t" + job.Id, "Key\t" + job.Key, "State\t" + enumWord(job.State)}
	if job.Reason != api.Reason_REASON_UNSPECIFIED {
		rows = append(rows, "Reason\t"+strings.ReplaceAll(enumWord(job.Reason), "_", " ")+": "+job.Message)
	} else if job.Message != "" {
		rows = append(rows, "Reason\t"+job.Message)
	}
	progress := fmt.Sprintf("Progress\t%d of %d partitions proved", job.Proved, job.Partitions)
	if job.Partitions > 1 && job.Attempt != nil && job.Attempt.Partition != nil {
		progress += fmt.Sprintf("; partition %d failed, counting from 0", *job.Attempt.Partition)
	}
	rows = append(rows, progress, "Priority\t"+enumWord(job.Priority),
		"Submitted\t"+job.Submitted.AsTime().Local().Format(time.DateTime),
		fmt.Sprint("Whole time\t", round(cmp.Or(job.Ended, now, timestamppb.Now()).AsTime().Sub(job.Submitted.AsTime()))))
	if job.TraceId != "" {
		rows = append(rows, "Trace\t"+job.TraceId)
	}

	steps := job.Attempt.GetTimeline()
	for _, proof := range job.Proofs {
		steps = append(steps, proof.Timeline...)
	}
	var names []string
	times := map[string][]time.Duration{}
	for _, step := range steps {
		if times[step.Name] == nil {
			names = append(names, step.Name)
		}
		times[step.Name] = append(times[step.Name], round(step.Length.AsDuration()))
	}
	if names != nil {
		rows = append(rows, "\nSTEP\tSHORTEST\tMEDIAN\tLONGEST")
	}
	for _, name := range names {
		sorted := slices.Sorted(slices.Values(times[name]))
		rows = append(rows, fmt.Sprintf("%s\t%v\t%v\t%v", name, sorted[0], sorted[len(sorted)/2], sorted[len(sorted)-1]))
	}
	return rows
}
