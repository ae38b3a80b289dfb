package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/service"
	"github.com/provegraph/provegraph/tracing"
)

func (a *app) stdioCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stdio",
		Short: "Prove for a parent process, such as the Node or Python client",
		Long: `Answer JSON requests on standard input and output, and exit when the input ends.
Keys stay loaded between requests, and no input or witness is written to disk.
The Node and Python clients start this command themselves.`,
		Args: usageArgs,
	}
	trace, flags := addTrace(cmd), a.addCalculator(cmd)
	return withSettings(cmd, func(ctx context.Context, config pipelines.Config, _ []string) error {
		if *trace == inputfile.Standard {
			return badInput(errors.New("standard output carries the responses, so --trace needs a file"))
		}
		session, err := a.startTracing(ctx, tracing.Options{File: *trace, Warn: a.warn})
		if err != nil {
			return err
		}
		defer func() { a.warn(session.Close()) }()
		signal.Ignore(syscall.SIGPIPE) // so that it cleans up after a parent that has died
		options := service.Options{Config: config, Logger: newLogger(a.stderr), TracerProvider: session.Provider()}
		return service.ServeStdio(tracing.WithParent(ctx), options, flags.Options, os.Stdin, a.stdout)
	})
}
