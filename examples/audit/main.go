// Command audit is provegraph with one more stage, which logs each proof's public signals.
package main

import (
	"context"
	"log"

	"github.com/provegraph/provegraph/cli"
	"github.com/provegraph/provegraph/stage"
	"github.com/provegraph/provegraph/stages"
)

func audit(ctx context.Context, _ stage.Item, result stages.Result) (stages.Result, error) {
	for i, signal := range result.Public {
		log.Printf("%s: public signal %d is %v", stage.LabelsOf(ctx).Input, i, signal.Big())
	}
	return result, nil
}

func main() {
	cli.Main(stage.Define("audit", "logs the public signals", struct{}{},
		func(struct{}) (stage.Stage[stages.Result, stages.Result], error) { return stage.Func(audit), nil }))
}
