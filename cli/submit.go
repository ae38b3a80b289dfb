package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/provegraph/provegraph/internal/atomicfile"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/client"
)

func (a *app) submitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "submit KEY INPUT...",
		Short: "Give a service a job, and print its id",
		Long: `Give a service a job, and print its id once it is stored.

Each INPUT is a partition: a witness of the key's family, or an input.json if the
key has a calculator.`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 2 {
				return nil
			}
			return usageArgs(cmd, args)
		},
	}
	request, flags, hash := new(api.SubmitRequest), cmd.Flags(), addHashToField(cmd)
	priority := &choice{"normal", []string{"low", "normal", "urgent"}}
	flags.Var(priority, "priority", "give the job this `priority`: low, normal, urgent")
	flags.StringVar(&request.IdempotencyKey, "idempotency-key", "", "make no second job with this `text`, and print the first one's id if its inputs are the same")
	deadline := flags.Duration("deadline", 0, "fail the job if it has not ended after this `long`")
	addRetry(cmd, addRemote(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		request.Key, request.HashToField = args[0], *hash
		request.Priority = api.Priority(api.Priority_value["PRIORITY_"+strings.ToUpper(priority.value)])
		if *deadline != 0 {
			request.Deadline = timestamppb.New(time.Now().Add(*deadline))
		}
		var inputs []client.Input
		for _, path := range args[1:] {
			inputs = append(inputs, client.File(path))
		}
		job, err := c.Submit(ctx, request, inputs...)
		if err == nil {
			_, err = fmt.Fprintln(a.stdout, job.Id)
		}
		return err
	}))
	return cmd
}

func (a *app) awaitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "await ID proof.json public.json",
		Short: "Wait for a service's job, and write its proof and public signals",
		Long: `Wait for a service's job, and write its proof and public signals in the form of
the key's family. For a job of several partitions, name two files for each.`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 3 && len(args)%2 == 1 {
				return nil
			}
			return usageArgs(cmd, args)
		},
	}
	addForce(cmd)
	addRetry(cmd, addRemote(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		paths := args[1:]
		var outputs []output
		for pair := range slices.Chunk(paths, 2) {
			outputs = append(outputs, job{proof: pair[0], public: pair[1]}.outputs()...)
		}
		if err := a.checkOutputs(ctx, outputs); err != nil {
			return err
		}
		job, err := c.Await(ctx, args[0])
		if err != nil {
			return err
		}
		if len(paths) != 2*len(job.Proofs) {
			return badInput(fmt.Errorf("the job has %d partitions, so it needs %d files, not %d", len(job.Proofs), 2*len(job.Proofs), len(paths)))
		}
		var files []atomicfile.File
		for _, p := range job.Proofs {
			// Each has either its text or its bytes.
			for _, content := range [][]byte{append([]byte(p.ProofJson), p.Proof...), append([]byte(p.PublicJson), p.PublicWitness...)} {
				files = append(files, atomicfile.Bytes(paths[len(files)], content))
			}
			if err := a.checkKind(ctx, output{paths[len(files)-1], publicLike([]byte(p.PublicJson))}); err != nil {
				return err
			}
		}
		if slices.ContainsFunc(job.Proofs, func(p *api.Proof) bool { return !p.Verified }) {
			a.say("warning: the worker's graph has no verify stage, so the proof is unchecked")
		}
		return atomicfile.Write(ctx, files...)
	}))
	return cmd
}

func (a *app) cancelCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "cancel ID", Short: "Cancel a service's job, and print how it ended", Args: usageArgs}
	addRemote(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		response, err := c.API().Cancel(ctx, &api.JobRequest{Id: args[0]})
		if err == nil {
			_, err = fmt.Fprintln(a.stdout, enumWord(response.GetJob().GetState()))
		}
		return err
	})
	return cmd
}
