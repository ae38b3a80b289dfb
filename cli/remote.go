package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"connectrpc.com/connect"
	"github.com/spf13/cobra"

	"github.com/provegraph/provegraph/groth16"
	"github.com/provegraph/provegraph/internal/defaults"
	"github.com/provegraph/provegraph/internal/inputfile"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/client"
	"github.com/provegraph/provegraph/tracing"
)

// remoteFunc is the work of a command that calls a service.
type remoteFunc func(ctx context.Context, c *client.Client, args []string) error

// addRemote makes a command call a service. The result is its client's options,
// for more flags.
func addRemote(cmd *cobra.Command, run remoteFunc) *client.Options {
	o, flags := new(client.Options), cmd.Flags()
	server := flags.String("server", "http://"+defaults.Listen, "call the service at this `URL`: http, https or unix:PATH")
	tokenFile := flags.String("token-file", "", "give the bearer token in this `file`")
	flags.StringVar(&o.CA, "ca", "", "check the service's certificate against this PEM `file`")
	flags.StringVar(&o.Cert, "tls-cert", "", "show the client certificate in this PEM `file`")
	flags.StringVar(&o.Key, "tls-key", "", "the PEM `file` of that certificate's key")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if o.Token, err = readToken(*tokenFile); err != nil {
			return err
		}
		c, err := client.New(*server, *o)
		if err != nil {
			return badInput(err)
		}
		defer c.Close()
		return remoteError(run(tracing.WithParent(cmd.Context()), c, args))
	}
	return o
}

func addRetry(cmd *cobra.Command, o *client.Options) {
	cmd.Flags().DurationVar(&o.Retry, "retry", 30*time.Second, "try again for this `long` while the service is full or out of reach")
}

// readToken returns "" for no file.
func readToken(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	text, err := inputfile.ReadSmall(path, 4<<10)
	token := strings.TrimSpace(string(text))
	if err == nil && (token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' })) {
		err = errors.New("it must hold a token: one word in ASCII")
	}
	if err != nil {
		return "", &groth16.InputError{Path: path, Err: err}
	}
	return token, nil
}

// remoteError gives what a service says the exit code that it would have here.
func remoteError(err error) error {
	if e, ok := errors.AsType[*client.JobError](err); ok {
		switch e.Job.Reason {
		case api.Reason_REASON_UNSATISFIED:
			return exitError{e, exitInvalid}
		case api.Reason_REASON_BAD_INPUT, api.Reason_REASON_BAD_KEY:
			return badInput(e)
		}
	}
	if e, ok := errors.AsType[*connect.Error](err); ok {
		switch e.Code() {
		case connect.CodeInvalidArgument, connect.CodeNotFound, connect.CodeAlreadyExists, connect.CodeFailedPrecondition,
			connect.CodeUnauthenticated, connect.CodePermissionDenied:
			return badInput(errors.New(e.Message()))
		}
		return fmt.Errorf("the service: %w", e)
	}
	return err
}

// enumWord returns a value of the API's enums in lower case, without its prefix.
func enumWord(value fmt.Stringer) string {
	_, word, _ := strings.Cut(value.String(), "_")
	return strings.ToLower(word)
}
