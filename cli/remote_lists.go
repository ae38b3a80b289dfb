package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/provegraph/provegraph/internal/units"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/client"
)

// printAnswer prints a service's answer as it gave it, or as rows whose cells are
// separated by tabs.
func (a *app) printAnswer(format string, answer proto.Message, rows []string) error {
	if format == "json" {
		_, err := fmt.Fprintln(a.stdout, protojson.MarshalOptions{Multiline: true, EmitDefaultValues: true}.Format(answer))
		return err
	}
	return a.printTables(strings.Join(rows, "\n") + "\n")
}

func (a *app) jobsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "jobs [ID]", Short: "List a service's jobs, or describe one", Args: cobra.MaximumNArgs(1)}
	format := addFormat(cmd, "text", "json")
	limit := cmd.Flags().Uint32("limit", 20, "list this many of each, up to 500")
	addRemote(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		if len(args) > 0 {
			answer, err := c.API().GetJob(ctx, &api.JobRequest{Id: args[0]})
			if err != nil {
				return err
			}
			return a.printAnswer(*format, answer, describeJob(answer.Job, answer.Now))
		}
		all, rows := new(api.ListJobsResponse), []string{"ID\tKEY\tPRIORITY\tPARTITIONS\tSUBMITTED\tSTATE"}
		for _, ended := range []bool{false, true} {
			page, err := c.API().ListJobs(ctx, &api.ListJobsRequest{Ended: ended, PageSize: *limit})
			if err != nil {
				return err
			}
			for _, job := range page.Jobs { // one that has just ended may be in both lists
				all.Jobs = append(slices.DeleteFunc(all.Jobs, func(j *api.Job) bool { return j.Id == job.Id }), job)
			}
		}
		for _, j := range all.Jobs {
			rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%d\t%s\t%s", j.Id, j.Key, enumWord(j.Priority), j.Partitions,
				j.Submitted.AsTime().Local().Format(time.DateTime), strings.TrimSuffix(enumWord(j.State)+": "+j.Message, ": ")))
		}
		return a.printAnswer(*format, all, rows)
	})
	return cmd
}

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Describe a service's queue and workers", Args: usageArgs}
	format := addFormat(cmd, "text", "json")
	addRemote(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		s, err := c.API().Status(ctx, new(api.StatusRequest))
		if err != nil {
			return err
		}
		rows := []string{fmt.Sprintf("Unfinished jobs: %d of %d. Results: %d. Failures among the last %d: %d.\n", s.Unfinished, s.Limit, s.Results, s.Counted, s.Failed), "WORKER\tRUNNING\tSLOTS\tDRAINING\tDEVICE"}
		for _, w := range s.Workers {
			rows = append(rows, fmt.Sprintf("%s\t%d\t%d\t%t\t%s", w.Id, len(w.Running), w.Slots, w.Draining, w.Device))
		}
		return a.printAnswer(*format, s, rows)
	})
	return cmd
}

func (a *app) printKeys(format string, keys ...*api.Key) error {
	rows := []string{"KEY\tFAMILY\tSIZE\tCALCULATOR\tWORKERS\tLOADED\tDIGEST\tDEVELOPMENT"}
	for _, k := range keys {
		rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%t\t%d\t%d\t%.16s\t%t",
			k.Name, enumWord(k.Family), units.Bytes(k.Size), k.Calculator, len(k.Workers), len(k.Loaded), k.Digest, k.Development))
	}
	return a.printAnswer(format, &api.ListKeysResponse{Keys: keys}, rows)
}

func (a *app) keysCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "keys", Short: "List, preload and evict a service's keys", Args: usageArgs}
	format := addFormat(cmd, "text", "json")
	addRemote(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		response, err := c.API().ListKeys(ctx, new(api.ListKeysRequest))
		if err != nil {
			return err
		}
		return a.printKeys(*format, response.Keys...)
	})
	cmd.AddCommand(
		a.keyOrderCommand("preload KEY", "Load a key on the workers that have it", api.ProverServiceClient.PreloadKey),
		a.keyOrderCommand("evict KEY", "Free a key on the workers, once its running proofs have ended", api.ProverServiceClient.EvictKey))
	return cmd
}

func (a *app) keyOrderCommand(use, short string, call func(api.ProverServiceClient, context.Context, *api.KeyRequest) (*api.KeyResponse, error)) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: usageArgs}
	format, worker := addFormat(cmd, "text", "json"), cmd.Flags().String("worker", "", "only on the worker of this `id`")
	addRemote(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		response, err := call(c.API(), ctx, &api.KeyRequest{Key: args[0], Worker: *worker})
		if err != nil {
			return err
		}
		return a.printKeys(*format, cmp.Or(response.Key, new(api.Key)))
	})
	return cmd
}
