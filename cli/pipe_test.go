//go:build linux

package cli_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/provegraph/provegraph/internal/fixture"
	"github.com/provegraph/provegraph/pipelines"
	"github.com/provegraph/provegraph/service/api"
	"github.com/provegraph/provegraph/service/client"
	"github.com/provegraph/provegraph/stages"
	"github.com/provegraph/provegraph/stages/calculator"
	"github.com/provegraph/provegraph/tracing"
)

// Each call of the library that takes a context and a path is here.
func TestCallsGiveUpOnAPipeWithoutWriter(t *testing.T) {
	prover, err := pipelines.Open(pipelines.Config{Device: "cpu"})
	require.NoError(t, err)
	defer func() { require.NoError(t, prover.Close()) }()
	key, err := prover.LoadKey(t.Context(), fixture.Chain.Key())
	require.NoError(t, err)
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	remote, err := client.New(server.URL, client.Options{})
	require.NoError(t, err)

	for name, call := range map[string]func(context.Context, string) error{
		"LoadKey": func(ctx context.Context, pipe string) error {
			_, err := prover.LoadKey(ctx, pipe)
			return err
		},
		"WitnessFile": func(ctx context.Context, pipe string) error {
			return stages.WitnessFile(pipe).Synthesize(ctx, key.Groth16(), stages.Values{})
		},
		"calculator.Open": func(ctx context.Context, pipe string) error {
			_, err := calculator.Open(ctx, pipe, calculator.Options{})
			return err
		},
		"Submit": func(_ context.Context, pipe string) error {
			ctx, cancel := context.WithCancel(t.Context()) // one that had ended would open no input
			defer cancel()
			_, err := remote.Submit(ctx, &api.SubmitRequest{}, func() (io.ReadCloser, int64, error) {
				cancel()
				return client.File(pipe)()
			})
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			pipe := filepath.Join(t.TempDir(), "pipe")
			require.NoError(t, syscall.Mkfifo(pipe, 0o600))
			ctx, cancel := context.WithCancel(t.Context())
			cancel()
			require.ErrorIs(t, call(ctx, pipe), context.Canceled)
			require.NoError(t, os.WriteFile(pipe, nil, 0o600)) // ends the opening that still waits
		})
	}
}

func TestTracingGivesUpOnAPipeWithoutReader(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, syscall.Mkfifo(pipe, 0o600))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := tracing.Start(ctx, tracing.Options{File: pipe})
	require.ErrorIs(t, err, context.Canceled)
	_, err = os.ReadFile(pipe) // ends the opening that still waits
	require.NoError(t, err)
}
