package service

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"

	"go.opentelemetry.io/otel"

	"github.com/provegraph/provegraph/internal/family/circom"
	"github.com/provegraph/provegraph/service/internal/engine"
	"github.com/provegraph/provegraph/service/internal/stdio"
	"github.com/provegraph/provegraph/stages/calculator"
)

// ServeStdio proves circom circuits for one client, such as the Node or Python package, until in or
// ctx ends. It keeps keys loaded between requests. It has no queue, so no input reaches the disk.
// Of the options it uses only Config, Logger and TracerProvider.
func ServeStdio(ctx context.Context, o Options, calculators calculator.Options, in io.Reader, out io.Writer) error {
	if _, err := o.Config.Topology(nil); err != nil {
		return err
	}
	var opened *engine.Engine
	server := stdio.Server{Family: circom.Family{Calculator: calculators}, Engine: sync.OnceValues(func() (_ *engine.Engine, err error) {
		opened, err = engine.Open(o.Config, nil, cmp.Or(o.TracerProvider, otel.GetTracerProvider()), cmp.Or(o.Logger, slog.Default()))
		return opened, err
	})}
	err := server.Serve(ctx, in, out)
	if opened != nil {
		err = errors.Join(err, opened.Close())
	}
	return err
}
